// How sites are shown: a headline, its callers, and each stack with its figures and its holders.

// Takes a site, a group of sites or a row of `headlines`.
function headline(named) {
    if (!named) {
        return html('span', {class: 'faint'}, 'an unknown place');
    }
    const [, name, place] = named.headline.match(/^(.*?)( \S+:\d+| \([^\s()]+\))?$/s);
    return html('span', {class: 'headline'},
        html('code', {}, name), place && html('span', {class: 'faint'}, place));
}

function tag(text, colour = 'neutral') {
    return html('span', {class: 'tag', style: `--tint: var(--${colour})`}, text);
}

// A name that was folded opens on a click.
function functionName({name, shortName}) {
    if (name === shortName) {
        return html('code', {}, name);
    }
    const click = ({currentTarget: {firstChild: code}}) =>
        fill(code, code.textContent === name ? shortName : name);
    return html('button', {class: 'folded', title: 'Show the whole name', click},
        html('code', {}, shortName));
}

function stackView(site) {
    const line = (number, step) => html('li', {},
        html('span', {class: 'faint'}, `#${number}`),
        html('span', {},
            step.isNamed ? functionName(step) : html('code', {}, step.address),
            step.isInlined && tag('inlined'), ' ', step.place, ' ',
            step.isNamed && html('span', {class: 'faint'}, `(${step.address})`)));
    return html('ol', {class: 'stack'},
        site.stack.map((frame, number) =>
            site.report.whole.functions(frame).map(step => line(number, step))),
        site.is_estimate && html('li', {class: 'faint'}, html('span'),
            'the figures of this stack are estimates'),
        site.is_cut && html('li', {class: 'faint'}, html('span'), 'deeper frames were not kept'),
        site.stack.length === 0 && html('li', {class: 'faint'}, html('span'), 'no stack was kept'));
}

function rootText(holder) {
    if (holder.variable !== null) {
        const [step] = holder.report.functions(holder.variable);
        return ['global ', functionName(step), step.isNamed && step.module && ` in ${step.module}`];
    }
    return {
        thread: 'the stack, registers or local storage of thread ' +
            holder.report.threadName(holder.thread),
        mapping: 'memory that the program mapped',
        runtime: 'the loader or the kernel, or a block that the program ignores',
    }[holder.root] || 'an unknown root';
}

function holderChain(site) {
    const {holders} = site.report.whole;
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

const mappings = (size, number) => `${bytes(size)} in ${plural(number, 'mapping')}`;

function mappingFacts(site) {
    return [
        ['mapped', mappings(site.mapped_bytes, site.mapped_blocks)],
        ['resident', bytes(site.mapped_resident)],
        site.gained > 0 && ['gained', bytes(site.gained)],
        site.unreferenced_blocks > 0 &&
            ['no pointer left', mappings(site.unreferenced_bytes, site.unreferenced_blocks)],
    ];
}

function siteFacts(site) {
    if (site.mapped_blocks > 0) {
        return mappingFacts(site);
    }
    const leaks = ['lost', 'indirect', 'possible', 'reachable']
        .filter(kind => site[`${kind}_blocks`] > 0)
        .map(kind => [kind, amount(site[`${kind}_bytes`], site[`${kind}_blocks`])]);
    const sizes = site.smallest === site.largest
        ? bytes(site.largest) : `${bytes(site.smallest)} to ${bytes(site.largest)}`;
    return [
        ['live', amount(site.live_bytes, site.live_blocks)],
        site.gained > 0 && ['gained', bytes(site.gained)],
        ...leaks,
        ['allocated', amount(site.allocated, site.allocations)],
        ['sizes', sizes],
        site.mean_lifetime !== null &&
            ['mean lifetime', `${duration(site.mean_lifetime)} (sampled)`],
        site.grows > 0 && ['realloc', `grew ${plural(site.grows, 'time')}, ` +
            `moved ${plural(site.moves, 'time')}, copied ${bytes(site.copied)}`],
        site.remote_frees > 0 && ['freed by other threads', count(site.remote_frees)],
        site.pool !== null && ['pool', poolName(site.report.whole.pools[site.pool])],
    ];
}

// The cycles that a site's lost blocks are part of, and the other blocks that they hold.
function ownedView(site) {
    const {report} = site;
    const owned = row => disclosure([headline(report.site(row.site)), ' ',
        html('small', {}, amount(row.owned_bytes, row.owned_blocks))],
            () => stackView(report.site(row.site)));
    const cycleCount = rows => rows.find(row => !row.is_indirect)?.owned_blocks ?? 1;
    const part = ([cycle, rows]) => [
        html('h4', {}, cycle === null ? 'Holds, lost indirectly'
            : `${plural(cycleCount(rows), 'lost cycle')} through`),
        list('owned', ranked(rows, row => row.owned_bytes + 1), 8, owned),
    ];
    return [...Map.groupBy(report.ownedBy(site), row => row.cycle)].map(part);
}

function siteDetails(site) {
    const isGone = changeOf(site).is_gone;
    const facts = [...(isGone ? [] : siteFacts(site)), ['site', html('code', {}, site.id)]];
    return html('div', {class: 'site'},
        html('div', {},
            html('h4', {}, `${site.mapped_blocks > 0 ? 'Mapped' : 'Allocated'} by ${site.call}`),
            stackView(site),
            !isGone && ownedView(site),
            !isGone && site.holder !== null && [html('h4', {}, 'Held through'), holderChain(site)]),
        html('dl', {}, facts.filter(Boolean).map(([name, value]) =>
            [html('dt', {}, name), html('dd', {}, value)])));
}

function groupTitle(group) {
    const {sites} = group;
    const isAll = name => sites.every(site => changeOf(site)[name]);
    const marks = new Set(sites.map(site => site.mark));
    return [
        headline(group),
        sites.length > 1 && tag(plural(sites.length, 'stack')),
        marks.size === 1 && sites[0].mark && tag(sites[0].mark),
        sites.some(site => site.is_growing) && tag('growing', 'possible'),
        sites.some(site => site.is_hidden) && tag('suppressed'),
        isAll('is_new') && tag('new', 'indirect'),
        isAll('is_gone') && tag('gone'),
    ];
}

// Opens the sites of a headline into their callers, and those into their stacks, largest first.
function groupDetails({sites}, valueOf, format) {
    const largestFirst = (items, weigh) => items.toSorted((a, b) => weigh(b) - weigh(a));
    const line = (title, value) => [html('span', {}, title), html('span', {}, format(value))];
    const stacks = some => (some.length === 1 ? siteDetails(some[0])
        : list('branches', largestFirst(some, valueOf), 5, site => disclosure(
            line(['stack ', html('code', {}, site.id), site.mark && tag(site.mark)], valueOf(site)),
            () => siteDetails(site))));
    const weigh = caller => caller.total(valueOf);
    const callerTitle = caller => ['from ', caller.row ? headline(caller.row) : 'no other function',
        caller.sites.length > 1 && tag(plural(caller.sites.length, 'stack'))];
    const callers = byCaller(sites);
    return callers.length === 1 ? stacks(sites)
        : list('branches', largestFirst(callers, weigh), 8, caller =>
            disclosure(line(callerTitle(caller), weigh(caller)), () => stacks(caller.sites)));
}
