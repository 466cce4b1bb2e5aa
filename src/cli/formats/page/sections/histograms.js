// How large blocks were, and how long they lived.

// Leaves out the empty buckets at both ends.
function histogram(buckets, labelOf, colour) {
    const used = buckets.map((_, index) => index).filter(index => buckets[index] > 0);
    const total = sum(buckets, Number);
    const most = largest(buckets, Number);
    const rows = buckets.map((number, index) => [
        html('span', {}, labelOf(index)),
        meter(number, most, colour),
        html('span', {class: number === 0 && 'faint'}, count(number)),
        html('span', {class: 'faint'}, share(number, total)),
    ]);
    return html('div', {class: 'bars'}, rows.slice(used[0], used[used.length - 1] + 1));
}

function histogramCard(report, name, title, note, draw) {
    const buckets = report[name];
    if (buckets === null) {
        return card(name, title, absent(`Not measured: ${report.missing.calls}.`));
    }
    return card(name, title, remark(note),
        buckets.some(Boolean) ? draw(buckets) : absent('No blocks were counted.'));
}

function sizesSection(report) {
    const label = bucket => `under ${bytes(2 ** (bucket + 1))}`;
    return histogramCard(report, 'sizes', 'Sizes', 'Every allocation, by the size asked for.',
        buckets => histogram(buckets, label, 'live'));
}

function lifetimesSection(report) {
    const limit = bucket => duration(1000 * 10 ** bucket);
    const label = bucket => (bucket < report.lifetimes.length - 1
        ? `under ${limit(bucket)}` : `${limit(bucket - 1)} or more`);
    return histogramCard(report, 'lifetimes', 'Lifetimes', 'Freed blocks, estimated from samples.',
        buckets => histogram(buckets, label, 'series-1'));
}
