// Parts that several sections share: cards, tables, pickers, legends and the tooltip.

function card(id, title, ...content) {
    return html('section', {id, class: 'card'}, html('h2', {}, title), content);
}

function remark(...text) {
    return html('p', {class: 'remark'}, text);
}

// Stands where a chart would be, and says why there is none.
function absent(...text) {
    return html('p', {class: 'absent'}, text);
}

function swatch(colour) {
    return html('span', {class: 'swatch', style: `background: var(--${colour})`});
}

function legend(entries) {
    return html('ul', {class: 'legend'},
        entries.map(([colour, label]) => html('li', {}, swatch(colour), label)));
}

function checkbox(label, checked, changed) {
    return html('label', {class: 'check'},
        html('input', {type: 'checkbox', checked, change: event => changed(event.target.checked)}),
        label);
}

function hideTooltip() {
    document.getElementById('tooltip').hidden = true;
}

function showTooltip(event, ...content) {
    const tooltip = fill(document.getElementById('tooltip'), content);
    tooltip.hidden = false;
    const place = (pointer, size, room) =>
        `${Math.max(0, pointer + 16 + size < room ? pointer + 16 : pointer - 16 - size)}px`;
    tooltip.style.left = place(event.clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = place(event.clientY, tooltip.offsetHeight, innerHeight);
}

// Puts the first `step` items in `parent` and returns a button that adds more, so that the page
// holds few elements however long the list is.
function showSome(parent, items, step, render) {
    let shown = 0;
    const button = html('button', {class: 'more', click: () => more(Math.max(step, 50))});
    function more(number) {
        parent.append(...items.slice(shown, shown + number).map(item => render(item)));
        shown = Math.min(items.length, shown + number);
        fill(button, `Show more (${count(items.length - shown)} left)`).hidden =
            shown === items.length;
    }
    more(step);
    return button;
}

function list(className, items, step, render) {
    const parent = html('div', {class: className});
    return [parent, showSome(parent, items, step, render)];
}

// A column is {title, value(row), format(value, row), isText}. Unmeasured values sort last.
function sortRows(rows, column, direction) {
    const keys = rows.map(row => column.value(row));
    const compare = (a, b) => {
        if (a === null || b === null) {
            return (a === null) - (b === null);
        }
        return direction * ((a > b) - (a < b));
    };
    return keys.map((_, index) => index).sort((a, b) => compare(keys[a], keys[b]))
        .map(index => rows[index]);
}

function tableCell(column, row) {
    const value = column.value(row);
    if (value === null) {
        return html('td', {class: 'faint', title: NOT_MEASURED}, 'n/a');
    }
    return html('td', {class: column.isText ? 'text' : value === 0 && 'faint'},
        (column.format || String)(value, row));
}

// A table that sorts by any column. With `details`, a row opens to show what that returns.
function table(columns, rows, {sortBy = null, direction = -1, step = 10, details = null} = {}) {
    const frame = html('div', {class: 'table'});
    function toggle(tableRow, row) {
        const wasOpen = tableRow.classList.contains('open');
        tableRow.classList.toggle('open');
        if (wasOpen) {
            tableRow.nextSibling.remove();
        } else {
            tableRow.after(html('tr', {class: 'details'},
                html('td', {colspan: columns.length}, details(row))));
        }
    }
    function line(row) {
        const open = event => toggle(event.currentTarget, row);
        const opener = {tabindex: 0, click: open, keydown: key => key.key === 'Enter' && open(key)};
        return html('tr', details ? opener : {}, columns.map(column => tableCell(column, row)));
    }
    function draw(sorted, sign) {
        const heading = column => {
            const isSorted = column === sorted;
            const firstDirection = column.isText ? 1 : -1;
            const click = () => {
                draw(column, isSorted ? -sign : firstDirection);
                frame.querySelector('[aria-sort] button').focus();
            };
            const order = isSorted && (sign > 0 ? 'ascending' : 'descending');
            return html('th', {class: column.isText && 'text', 'aria-sort': order},
                html('button', {click}, column.title));
        };
        const body = html('tbody');
        const head = html('thead', {}, html('tr', {}, columns.map(heading)));
        fill(frame, html('table', {}, head, body),
            showSome(body, sorted ? sortRows(rows, sorted, sign) : rows, step, line));
    }
    draw(sortBy, direction);
    return frame;
}

function figureColumn(title, key, format) {
    return {title, value: row => row[key], format};
}

// Draws `render(part)` for the whole run, or for a process of it that the reader picks. Only parts
// for which `hasData` holds are offered, and the whole only if its data `addsUp` over processes.
// Null if there is nothing to offer.
function perProcess(report, hasData, render, {addsUp = true} = {}) {
    const processes = [...report.processes].sort((a, b) => b.totals.peak - a.totals.peak);
    const whole = addsUp || processes.length === 0 ? [report] : [];
    const parts = [...whole, ...processes].filter(hasData);
    if (parts.length === 0) {
        return null;
    }
    const body = fill(html('div'), render(parts[0]));
    const name = part =>
        (part === report ? 'All processes' : `${part.process.program} (pid ${part.process.pid})`);
    const change = event => fill(body, render(parts[event.target.selectedIndex]));
    return [
        processes.length > 0 && html('select', {'aria-label': 'Process', change},
            parts.map(part => html('option', {}, name(part)))),
        body,
    ];
}
