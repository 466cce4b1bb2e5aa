// Size classes and the program's named pools.

function poolsSection(report) {
    const occupancy = pool =>
        (pool.slots > 0 && pool.live_blocks !== null ? pool.live_blocks / pool.slots : null);
    const columns = [
        {title: 'Pool', isText: true, value: pool => pool.item_size || Infinity,
            format: (_, pool) => [
                html('span', {}, poolName(pool)),
                pool.name !== null && tag(`${bytes(pool.item_size)} items`),
                pool.is_destroyed && tag('destroyed'),
            ]},
        ...(report.pools.some(pool => pool.allocations !== null)
            ? [figureColumn('Calls', 'allocations', count)] : []),
        figureColumn('Live', 'live_bytes', bytes),
        figureColumn('Puddles', 'puddles', count),
        {title: 'Slots used', value: occupancy, format: used => share(used, 1)},
    ];
    const namedFirst = (a, b) =>
        (a.name === null) - (b.name === null) || b.live_bytes - a.live_bytes;
    const render = ({pools}) => [
        remark('Named pools first, then size classes by live bytes.'),
        table(columns, [...pools].sort(namedFirst), {step: 8}),
    ];
    return card('pools', 'Pools',
        report.pools.length > 0 ? render(report) : absent('None recorded.'));
}
