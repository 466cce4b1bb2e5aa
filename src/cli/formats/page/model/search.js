// Finds sites by a piece of a function, file, module, mark or site id, in any letter case.

function searchFor(query) {
    const wanted = query.trim().toLowerCase();
    if (wanted === '') {
        return null;
    }
    const matchesText = text => text.toLowerCase().includes(wanted);
    const matchesFunction = ({name, place, module}) => [name, place, module].some(matchesText);
    const framesByReport = new Map();
    function matchesSite(site) {
        const report = site.report;
        if (!framesByReport.has(report)) {
            framesByReport.set(report,
                report.frames.map((_, index) => report.functions(index).some(matchesFunction)));
        }
        const frames = framesByReport.get(report);
        return site.stack.some(frame => frames[frame]) || site.id === wanted ||
            matchesText(site.mark || '');
    }
    return {matchesFunction, matchesSite};
}
