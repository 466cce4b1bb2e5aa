// Finds sites by a piece of a function, file, module, mark or headline, by the allocator's
// function, or by the start of a site id, in any letter case.

const SHORTEST_ID = 4; // digits; fewer would match by chance

function searchFor(query) {
    // A row that was pasted from a report has more than its headline.
    const wanted = query.replace(/(, from .*| \([\d,]+ stacks\))\s*$/s, '').replace(/\s+/g, ' ')
        .trim().toLowerCase();
    if (wanted === '') {
        return null;
    }
    const matchesText = text => text.toLowerCase().includes(wanted);
    const matchesFunction = step => [step.name, step.place, step.module, step.address,
        `${step.shortName} ${baseName(step.place)}`].some(text => text && matchesText(text));
    const remembered = (known, key, judge) =>
        known.get(key) ?? known.set(key, judge()).get(key);
    const texts = new Map();
    const matchesCommonText = text => remembered(texts, text, () => matchesText(text));
    const reports = new Map();
    function matchesSite(site) {
        const {whole} = site.report;
        const frames = remembered(reports, whole, () =>
            whole.frames.map((_, index) => whole.functions(index).some(matchesFunction)));
        return site.stack.some(frame => frames[frame]) ||
            (wanted.length >= SHORTEST_ID && site.id.startsWith(wanted)) ||
            [site.call, site.mark ?? '', site.headline,
                site.report.headlineAt(site.headline_index).headline].some(matchesCommonText);
    }
    return {matchesFunction, matchesSite};
}
