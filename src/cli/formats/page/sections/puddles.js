// A map of the puddles: one square for each, one cell for each slot, in address order.

const SLOT_STATES = {
    a: ['live', 'live'],
    l: ['lost', 'lost'],
    i: ['indirect', 'indirectly lost'],
    p: ['possible', 'possibly lost'],
    q: ['held', 'in quarantine or a cache'],
    f: ['free', 'free'],
    '.': ['unused', 'never used'],
};

const PUDDLE_PIXELS = 200; // twice the size on the page

function slotColours() {
    const style = getComputedStyle(document.documentElement);
    return Object.fromEntries(Object.entries(SLOT_STATES).map(
        ([letter, [colour]]) => [letter, style.getPropertyValue(`--${colour}`)]));
}

// A canvas does not follow the style sheet by itself.
const DARK_SCHEME = matchMedia('(prefers-color-scheme: dark)');
DARK_SCHEME.addEventListener('change', () => {
    const colours = slotColours();
    document.querySelectorAll('#puddles canvas').forEach(canvas => paintPuddle(canvas, colours));
});

function paintPuddle(canvas, colours) {
    const {slots} = canvas;
    const side = Math.ceil(Math.sqrt(slots.length));
    const edge = index => Math.round(index * PUDDLE_PIXELS / side);
    const gap = side <= 20 ? 2 : Number(side <= 50);
    const context = canvas.getContext('2d');
    for (let slot = 0; slot < slots.length; slot++) {
        const [column, row] = [slot % side, Math.floor(slot / side)];
        context.fillStyle = colours[slots[slot]];
        context.fillRect(edge(column), edge(row),
            edge(column + 1) - edge(column) - gap, edge(row + 1) - edge(row) - gap);
    }
}

function puddleTooltip(puddle, pool) {
    const line = ([letter, [colour, name]]) => {
        const number = puddle.slots.split(letter).length - 1;
        return number > 0 && html('div', {class: 'spread'},
            html('span', {}, swatch(colour), name), count(number));
    };
    return [html('strong', {}, `${pool}, at ${puddle.address}`),
        Object.entries(SLOT_STATES).map(line)];
}

function puddleMap({puddles, pools}) {
    function square(puddle) {
        const pool = poolName(pools[puddle.pool]);
        const canvas = html('canvas', {
            width: PUDDLE_PIXELS, height: PUDDLE_PIXELS, mouseleave: hideTooltip,
            mousemove: event => showTooltip(event, puddleTooltip(puddle, pool)),
        });
        paintPuddle(Object.assign(canvas, {slots: puddle.slots}), slotColours());
        return html('figure', {}, canvas, html('figcaption', {}, pool));
    }
    const total = sum(pools, pool => pool.puddles);
    const inOrder = [...puddles].sort((a, b) => a.pool - b.pool);
    return [
        remark(total > puddles.length && `An even sample of ${count(puddles.length)} from `,
            `${plural(Math.max(total, puddles.length), 'puddle')}. Each cell is a slot.`),
        legend(Object.values(SLOT_STATES)),
        list('puddles', inOrder, 44, square),
    ];
}

function puddlesSection(report) {
    return card('puddles', 'Puddles',
        report.puddles.length > 0 ? [highestProcessRemark(report), puddleMap(report)]
            : absent('The slots were not recorded.'));
}
