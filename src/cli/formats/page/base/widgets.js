// Parts that several sections share: cards, tables, legends and the tooltip.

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

// An entry is [colour, label], and perhaps the attributes of a link.
function legend(entries) {
    return html('ul', {class: 'legend'}, entries.map(([colour, label, link]) =>
        html('li', {}, swatch(colour), link ? html('a', link, label) : label)));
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

function tableCell(column, row, isSorted) {
    const value = column.value(row);
    if (value === null) {
        return html('td',
            {class: classes('faint', isSorted && 'sorted'), title: NOT_MEASURED}, 'n/a');
    }
    return html('td',
        {class: classes(column.isText ? 'text' : value === 0 && 'faint', isSorted && 'sorted')},
        (column.format || String)(value, row));
}

// A table that sorts by any column. With `details`, a row opens to show what that returns.
function table(columns, rows,
    {sortBy = null, direction = -1, step = 10, details = null, opensFirst = false} = {}) {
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
    function line(row, sorted) {
        const open = event => toggle(event.currentTarget, row);
        const opener = {tabindex: 0, click: open, keydown: key => key.key === 'Enter' && open(key)};
        return html('tr', details ? opener : {},
            columns.map(column => tableCell(column, row, column === sorted)));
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
            showSome(body, sorted ? sortRows(rows, sorted, sign) : rows, step,
                row => line(row, sorted)));
    }
    draw(sortBy, direction);
    if (opensFirst) {
        frame.querySelector('tbody tr')?.click();
    }
    return frame;
}

function figureColumn(title, key, format) {
    return {title, value: row => row[key], format};
}

// A line that opens to show what `details()` returns.
function disclosure(summary, details) {
    const toggle = ({target}) =>
        target.children.length === 1 && target.append(html('div', {}, details()));
    return html('details', {toggle}, html('summary', {}, summary));
}
