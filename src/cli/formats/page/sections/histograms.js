// How large blocks were, and how long they lived.

const TALLEST_BAR = 112; // pixels
const MOST_EDGE_LABELS = 10;

// `edgeOf(index)` names where a bucket starts, or is null for one past the last of all.
function histogram(buckets, last, edgeOf, colour) {
    const total = sum(buckets, Number);
    const most = largest(buckets, Number);
    const labelEvery = Math.ceil((last + 1) / MOST_EDGE_LABELS);
    function column(number, index) {
        const [from, to] = [edgeOf(index), edgeOf(index + 1)];
        const height = number > 0 ? Math.max(TALLEST_BAR * number / most, 1) : 0;
        const percent = Math.round(100 * number / total);
        const text = `${to ? `${from} to under ${to}` : `${from} or more`}: ` +
            `${plural(number, 'block')} (${share(number, total)})`;
        return html('div', {role: 'img', 'aria-label': text, mouseleave: hideTooltip,
            mousemove: event => showTooltip(event, text)},
        percent > 0 && html('span', {}, `${percent}%`),
        html('span', {class: 'bar', style: `height: ${height}px; background: var(--${colour})`}),
        index % labelEvery === 0 && html('span', {class: 'edge'}, from));
    }
    return html('div', {class: 'bars'}, buckets.slice(0, last + 1).map(column));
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
    const edgeOf = bucket => bytes(bucket > 0 ? 2 ** bucket : 0);
    const lastUsed = buckets => buckets.map(Boolean).lastIndexOf(true);
    return histogramCard(report, 'sizes', 'Sizes', 'Every allocation, by the size asked for.',
        buckets => histogram(buckets, Math.max(lastUsed(buckets), 9), edgeOf, 'live'));
}

function lifetimesSection(report) {
    const edgeOf = bucket =>
        (bucket < report.lifetimes.length ? duration(bucket > 0 ? 100 * 10 ** bucket : 0) : null);
    return histogramCard(report, 'lifetimes', 'Lifetimes', 'Freed blocks, estimated from samples.',
        buckets => histogram(buckets, buckets.length - 1, edgeOf, 'series-1'));
}
