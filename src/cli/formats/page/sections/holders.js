// Why the largest reachable sites are still reachable.

function holdersSection(report, sites) {
    const heldBytes = site => site.reachable_bytes + site.possible_bytes;
    const held = rankedHeadlines(sites, site => (site.holder === null ? 0 : heldBytes(site)));
    if (held.length === 0) {
        return null;
    }
    const row = group => html('div', {class: 'held'},
        html('strong', {}, bytes(sum(group.sites, heldBytes))),
        holderChain(group.sites.reduce((a, b) => (heldBytes(b) > heldBytes(a) ? b : a))));
    return card('holders', 'Who holds it',
        remark('The places with most still in use, each with the chain of pointers that leads ' +
            'from a root to its largest stack.'),
        list('rows', held, 5, row));
}
