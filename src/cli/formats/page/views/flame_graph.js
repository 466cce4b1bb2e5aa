// Draws a call tree, root at the top, zoomed in on one of its nodes.

const FLAME_ROW = 22; // pixels
const NARROWEST_SHARE = 1 / 300; // of the graph's width; narrower siblings are drawn as one box

// A function keeps its shade wherever it appears.
function shadeOf(name, hue) {
    const hash = hashOf(name);
    return `--hue: ${hue + hash % 25 - 12}; --shade: ${(hash >>> 5) % 9}%`;
}

function flameGraph(focus, measure, search, zoom) {
    const lineage = focus.lineage;
    const total = lineage[0].weight;
    const boxes = [];
    let rows = 0;

    const holdsMatch = node => node.leaves.some(leaf => search.matchesSite(leaf.site));
    const weightText = weight => `${measure.format(weight)} (${share(weight, total)})`;

    function addBox(depth, start, weight, attributes, ...content) {
        const percent = value => `${100 * value / focus.weight}%`;
        rows = Math.max(rows, depth + 1);
        boxes.push(html('button', {...attributes, mouseleave: hideTooltip,
            style: `top: ${depth * FLAME_ROW}px; left: ${percent(start)}; ` +
                `width: ${percent(weight)}; ${attributes.style || ''}`}, content));
    }

    function addNode(node, start) {
        const {name, shortName, module, isHeading} = node.step;
        const isWide = node.weight > focus.weight / 30;
        const isMatch = search && node.parent &&
            node.leaves.some(leaf => search.matchesFunction(leaf.path[node.depth - 1]));
        addBox(node.depth, start, Math.min(node.weight, focus.weight), {
            class: classes(isHeading && 'heading', node.depth < focus.depth && 'above',
                node === focus && 'zoomed',
                isMatch ? 'match' : search && !holdsMatch(node) && 'dim'),
            style: shadeOf(name, measure.hue),
            'aria-label': shortName,
            tabindex: isWide ? 0 : -1,
            click: () => zoom(node),
            mousemove: event => showTooltip(event, html('code', {}, name), html('div', {},
                `${weightText(node.weight)} from ${plural(node.leaves.length, 'site')}`,
                module && ` in ${module}`)),
        }, isWide && [html('span', {}, shortName), html('small', {}, measure.format(node.weight))]);
    }

    function addNarrow(parent, first, start) {
        const nodes = parent.children.slice(first);
        const weight = sum(nodes, node => node.weight);
        const text = `${plural(nodes.length, 'narrower frame')}: ${weightText(weight)}`;
        addBox(nodes[0].depth, start, weight, {
            class: search && nodes.some(holdsMatch) ? 'narrow match' : 'narrow',
            'aria-label': text,
            click: () => zoom(parent.narrowed(first)),
            mousemove: event => showTooltip(event, text),
        }, weight > focus.weight / 8 && html('span', {}, text));
    }

    function addBranch(node, start) {
        addNode(node, start);
        for (const [index, child] of node.children.entries()) {
            // The first is always drawn, so that a click on a hatched box leads further.
            if (child.weight < focus.weight * NARROWEST_SHARE && (index > 0 || node !== focus)) {
                addNarrow(node, index, start);
                break;
            }
            addBranch(child, start);
            start += child.weight;
        }
    }

    lineage.slice(0, -1).forEach(node => addNode(node, 0));
    addBranch(focus, 0);
    return html('div', {class: 'flames', style: `height: ${rows * FLAME_ROW}px`}, boxes);
}
