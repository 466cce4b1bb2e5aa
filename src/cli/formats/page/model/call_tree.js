// The tree behind the flame graph. A node is split only when it is drawn, so the work follows what
// is on the screen and not the number of distinct stacks.

function headingStep(name) {
    return {name, shortName: name, place: '', module: '', isHeading: true};
}

const CUT_STEP = headingStep('[deeper frames]');

function hashOf(text) {
    let hash = 0;
    for (let i = 0; i < text.length; i++) {
        hash = (hash * 31 + text.charCodeAt(i)) >>> 0;
    }
    return hash;
}

// The functions from the root of the tree to a site.
function pathOf(site, {allocatorFirst, byMark}) {
    const path = [];
    for (const frame of site.stack) {
        for (const step of site.report.whole.functions(frame)) {
            path.push(step);
        }
    }
    if (site.is_cut) {
        path.push(CUT_STEP);
    } else if (path.length === 0) {
        path.push(headingStep('[no stack]'));
    }
    if (!allocatorFirst) {
        path.reverse();
    }
    if (byMark) {
        path.unshift(headingStep(site.mark || '[no mark]'));
    }
    return path;
}

class CallNode {
    constructor(parent, step) {
        this.parent = parent;
        this.step = step;
        this.depth = parent ? parent.depth + 1 : 0;
        this.leaves = []; // {site, weight, path}
        this.weight = 0;
        this.split = null;
        this.skipped = 0; // children, in a node that stands for a hatched box
    }

    add(leaf) {
        this.leaves.push(leaf);
        this.weight += leaf.weight;
    }

    // Heaviest first.
    get children() {
        if (!this.split) {
            const byName = new Map();
            for (const leaf of this.leaves) {
                const step = leaf.path[this.depth];
                if (step) {
                    if (!byName.has(step.name)) {
                        byName.set(step.name, new CallNode(this, step));
                    }
                    byName.get(step.name).add(leaf);
                }
            }
            this.split = ranked([...byName.values()], child => child.weight);
        }
        return this.split;
    }

    // The same frame with only its children from `first` on, which a hatched box stands for.
    narrowed(first) {
        const node = new CallNode(this.parent, this.step);
        node.skipped = this.skipped + first;
        node.split = this.children.slice(first);
        node.split.forEach(child => child.leaves.forEach(leaf => node.add(leaf)));
        return node;
    }

    // It is the same under every measure, and short enough for an address.
    get id() {
        return hashOf(this.step.name).toString(36);
    }

    // What the address holds when the graph is zoomed in on this node.
    get choice() {
        return {zoom: this.lineage.slice(1).map(node => node.id).join('.'),
            narrow: this.skipped || null};
    }

    // The node that such a choice leads to from here; undefined if it has no weight in this tree.
    find(ids, skipped) {
        const node =
            ids.reduce((above, id) => above?.children.find(child => child.id === id), this);
        return skipped > 0 ? node?.narrowed(skipped) : node;
    }

    // From the root to this node.
    get lineage() {
        return this.parent ? [...this.parent.lineage, this] : [this];
    }
}

function callTree(sites, measure, shape) {
    const root = new CallNode(null, headingStep('all'));
    for (const site of sites) {
        const weight = measure.value(site);
        if (weight > 0) {
            root.add({site, weight, path: pathOf(site, shape)});
        }
    }
    return root;
}
