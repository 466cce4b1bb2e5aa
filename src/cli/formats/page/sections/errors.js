// Each error, drawn against the block that it concerns.

// The block has one width whatever its size, and a byte outside it has a width of its own.
const DRAWING = {
    width: 760, height: 92, start: 170, end: 590, margin: 150, byte: 9, top: 32, tall: 32,
};

const FREED_KINDS = ['write-after-free', 'use-after-free', 'double-free'];

function offsetPosition(offset, size) {
    const {start, end, margin, byte} = DRAWING;
    if (offset < 0) {
        return start - Math.min(-offset * byte, margin);
    }
    if (offset >= size) {
        return end + Math.min((offset - size) * byte, margin);
    }
    return start + (end - start) * offset / size;
}

function errorDrawing(error) {
    const {width, height, start, end, margin, top, tall} = DRAWING;
    const {block_size: size, offset, extent} = error;
    const isFreed = FREED_KINDS.includes(error.kind);
    const box = (name, from, to) =>
        svg('rect', {class: name, x: from, width: to - from, y: top, height: tall});
    const label = (x, y, text, name = '') =>
        svg('text', {class: name, x, y, 'text-anchor': 'middle'}, text);
    const from = offsetPosition(offset, size);
    const to = Math.max(offsetPosition(offset + (extent || 1), size), from + 4);
    const isAccess = extent > 0 || error.at_guard;
    const what = extent > 0 ? plural(extent, 'byte') : isAccess ? 'access' : 'pointer';
    const pointer = isAccess ? (from + to) / 2 : from;
    const middle = top + tall / 2 + 4;
    return svg('svg', {class: 'block', viewBox: `0 0 ${width} ${height}`, role: 'img',
        'aria-label': error.text},
    box('outside', start - margin, end + margin + 4),
    box(isFreed ? 'freed' : 'live', start, end),
    isAccess && box('damage', from, to),
    label((start + end) / 2, middle, `${isFreed ? 'freed ' : ''}block of ${plural(size, 'byte')}`,
        'name'),
    label(start, top + tall + 16, '0'),
    label(end, top + tall + 16, count(size)),
    svg('path', {class: 'damage', d: `M${pointer} ${top - 1}l-5 -9h10z`}),
    label(Math.min(Math.max(pointer, 110), width - 110), top - 16,
        `${what} at offset ${count(offset)}`, 'damage'));
}

function errorId(error) {
    return `error-${error.report.errors.indexOf(error) + 1}`;
}

function errorView(error) {
    const stacks = [
        [error.at_guard ? 'Made' : 'Found', error.found_at],
        ['Freed', error.freed_at],
        ['Allocated', error.allocated_at],
        ['Suspect: the neighbouring block, allocated', error.neighbour_at],
    ].map(([verb, id]) => [verb, error.report.site(id)]).filter(([, site]) => site);
    const facts = [
        error.count > 1 && `${count(error.count)} times, the first`,
        `found after ${duration(error.time)}`,
        error.thread !== null && `by thread ${error.report.threadName(error.thread)}`,
        error.report.processes.length > 0 && `of pid ${error.pid}`,
        `at address ${error.address}`,
    ];
    return html('article', {class: 'error', id: errorId(error)},
        html('h3', {}, tag(error.kind, 'lost'), error.text),
        remark(facts.filter(Boolean).join(' ')),
        error.block_size !== null && errorDrawing(error),
        error.data !== null && remark('Bytes written: ', html('code', {}, error.data)),
        html('div', {class: 'stacks'}, stacks.map(([verb, site]) => html('div', {},
            html('h4', {}, html('span', {}, `${verb} by ${site.call}`),
                site.mark && tag(site.mark)),
            stackView(site)))),
        error.guard_option !== null && remark('To stop at the write itself, run again with ',
            html('code', {}, error.guard_option)));
}

function errorsSection(report) {
    const errors = report.errors.filter(error => !error.is_hidden);
    return errors.length > 0 && card('errors', 'Errors', list('rows', errors, 5, errorView));
}
