// Allocation by thread.

function threadsSection(report) {
    const columns = [
        {title: 'Thread', isText: true, value: thread => thread.id,
            format: (id, thread) =>
                [html('span', {}, report.threadName(id)), thread.has_ended && tag('ended')]},
        figureColumn('Calls', 'allocations', count),
        figureColumn('Allocated', 'allocated', bytes),
        figureColumn('Frees', 'frees', count),
        figureColumn('Of others\' blocks', 'remote_frees', count),
    ];
    const render = ({threads, totals}) => [
        remark(totals.threads > threads.length && `The busiest ${count(threads.length)} of `,
            `${plural(Math.max(totals.threads, threads.length), 'thread')} that used the heap.`),
        table(columns, threads, {sortBy: columns[1], step: 8}),
    ];
    return card('threads', 'Threads',
        report.threads.length > 0 ? render(report) : absent('None recorded.'));
}
