// Why the largest reachable sites are still reachable.

function holdersSection(report, sites) {
    const heldBytes = site => site.reachable_bytes + site.possible_bytes;
    const held = ranked(sites, site => (site.holder === null ? 0 : heldBytes(site)));
    if (held.length === 0) {
        return null;
    }
    const row = site => html('div', {class: 'held'},
        html('strong', {}, bytes(heldBytes(site))), holderChain(site));
    return card('holders', 'Who holds it',
        remark('The largest sites still in use, each with a chain of pointers from a root.'),
        list('rows', held, 5, row));
}
