// How one site is shown: its headline, its stack, its figures and the chain that holds it.

function headline(site) {
    if (!site) {
        return html('span', {class: 'faint'}, 'an unknown place');
    }
    const [, name, place] = site.headline.match(/^(.*?)( \S+:\d+| \([^\s()]+\))?$/s);
    return html('span', {class: 'headline', title: site.headline},
        html('code', {}, name), place && html('span', {class: 'faint'}, place));
}

function tag(text, colour = 'neutral') {
    return html('span', {class: 'tag', style: `--tint: var(--${colour})`}, text);
}

function siteTags(site) {
    return [
        site.mark && tag(site.mark),
        site.is_growing && tag('grew steadily', 'possible'),
        site.is_hidden && tag('suppressed'),
        changeOf(site).is_new && tag('new', 'indirect'),
        changeOf(site).is_gone && tag('gone'),
    ];
}

function stackView(site) {
    const line = (number, step) => html('li', {},
        html('span', {class: 'faint'}, `#${number}`),
        html('span', {},
            html('code', {}, step.name), step.isInlined && tag('inlined'), ' ', step.place, ' ',
            step.isNamed && html('span', {class: 'faint'}, `(${step.address})`)));
    return html('ol', {class: 'stack'},
        site.stack.map((frame, number) =>
            site.report.functions(frame).map(step => line(number, step))),
        site.is_cut && html('li', {class: 'faint'}, html('span'), 'deeper frames were not kept'),
        site.stack.length === 0 && html('li', {class: 'faint'}, html('span'), 'no stack was kept'));
}

function rootText(holder) {
    if (holder.variable !== null) {
        const [{name, module, isNamed}] = holder.report.functions(holder.variable);
        return ['global ', html('code', {}, name), isNamed && module && ` in ${module}`];
    }
    return {
        thread: `the stack, registers or local storage of thread ${holder.thread}`,
        mapping: 'memory that the program mapped',
        runtime: 'the loader, or a block that the program ignores',
    }[holder.root] || 'an unknown root';
}

function holderChain(site) {
    const {holders} = site.report;
    const links = [];
    for (let index = site.holder; index !== null; index = holders[index].parent) {
        const holder = holders[index];
        links.push(holder.root !== null
            ? html('li', {class: 'root'}, rootText(holder))
            : html('li', {}, headline(site.report.site(holder.site)),
                html('small', {}, amount(holder.held_bytes, holder.held_blocks))));
    }
    return html('ol', {class: 'chain'}, links.reverse());
}

function siteFacts(site) {
    const leaks = ['lost', 'indirect', 'possible', 'reachable']
        .filter(kind => site[`${kind}_blocks`] > 0)
        .map(kind => [kind, amount(site[`${kind}_bytes`], site[`${kind}_blocks`])]);
    const sizes = site.smallest === site.largest
        ? bytes(site.largest) : `${bytes(site.smallest)} to ${bytes(site.largest)}`;
    return [
        ['live', amount(site.live_bytes, site.live_blocks)],
        ...leaks,
        ['allocated', amount(site.allocated, site.allocations)],
        ['sizes', sizes],
        site.mean_lifetime !== null &&
            ['mean lifetime', `${duration(site.mean_lifetime)} (sampled)`],
        site.grows > 0 && ['realloc', `grew ${plural(site.grows, 'time')}, ` +
            `moved ${plural(site.moves, 'time')}, copied ${bytes(site.copied)}`],
        site.remote_frees > 0 && ['freed by other threads', count(site.remote_frees)],
        site.pool !== null && ['pool', poolName(site.report.pools[site.pool])],
    ];
}

function siteDetails(site) {
    const isGone = changeOf(site).is_gone;
    const facts = [...(isGone ? [] : siteFacts(site)), ['site', html('code', {}, site.id)]];
    return html('div', {class: 'site'},
        html('div', {},
            html('h4', {}, `Allocated by ${site.call}`), stackView(site),
            !isGone && site.holder !== null && [html('h4', {}, 'Held through'), holderChain(site)]),
        html('dl', {}, facts.filter(Boolean).map(([name, value]) =>
            [html('dt', {}, name), html('dd', {}, value)])));
}

// A line that opens to show the site in full.
function siteDisclosure(site, ...summary) {
    const toggle = ({target}) => target.children.length === 1 && target.append(siteDetails(site));
    return html('details', {toggle}, html('summary', {}, summary));
}
