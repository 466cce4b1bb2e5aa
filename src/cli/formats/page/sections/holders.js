// Why the largest reachable sites are still reachable.

function holdersSection(report, sites) {
    const held = ranked(sites, site => (site.holder === null ? 0 : site.reachable_bytes));
    if (held.length === 0) {
        return null;
    }
    const row = site => html('div', {class: 'held'},
        html('strong', {}, bytes(site.reachable_bytes)), holderChain(site));
    return card('holders', 'Who holds it',
        remark('The largest reachable sites, each with a chain of pointers from a root.'),
        list('rows', held, 5, row));
}
