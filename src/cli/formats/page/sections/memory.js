// Why resident memory differs from the size of the heap.

const MEMORY_COLOURS = {
    requested: 'live', rounding: 'series-1', walls: 'series-2', quarantine: 'series-3',
    caches: 'series-4', empty: 'series-5', metadata: 'neutral', mapped: 'mapped',
    not_heap: 'rest',
};

function memoryBreakdown({memory, totals}) {
    const colourOf = part => MEMORY_COLOURS[part.name] || 'page';
    const untouched = sum(memory, part => (part.is_subtracted ? part.bytes : 0));
    const segment = part => html('span', {
        title: part.meaning,
        style: `flex: ${part.bytes - (part.name === 'requested' ? untouched : 0)}; ` +
            `background: var(--${colourOf(part)})`,
    });
    const row = part => html('div', {class: 'spread'},
        html('span', {}, swatch(colourOf(part)), part.meaning),
        html('span', {class: !part.bytes && 'faint'},
            part.is_subtracted && part.bytes > 0 && '−', bytes(part.bytes)));
    return [
        remark(`Resident: ${bytes(totals.resident)}. The rounding and fragmentation shown are ` +
            'Puddle\'s; another allocator would have its own.'),
        html('div', {class: 'segments'},
            memory.filter(part => part.bytes > 0 && !part.is_subtracted).map(segment)),
        html('div', {class: 'parts'}, memory.map(row)),
    ];
}

function memorySection(report) {
    return card('memory', 'Resident memory',
        report.totals.resident !== null ? memoryBreakdown(report) : absent('Not measured.'));
}
