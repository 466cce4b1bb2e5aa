// The tree behind the flame graph. A node is split only when it is drawn, so the work follows what
// is on the screen and not the number of distinct stacks.

const CUT_STEP = {name: '[deeper frames]', place: '', module: '', isHeading: true};

// The functions from the root of the tree to a site.
function pathOf(site, {allocatorFirst, byMark}) {
    const path = [];
    for (const frame of site.stack) {
        for (const step of site.report.functions(frame)) {
            path.push(step);
        }
    }
    if (site.is_cut) {
        path.push(CUT_STEP);
    } else if (path.length === 0) {
        path.push({...CUT_STEP, name: '[no stack]'});
    }
    if (!allocatorFirst) {
        path.reverse();
    }
    if (byMark) {
        path.unshift({...CUT_STEP, name: site.mark || '[no mark]'});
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

    // From the root to this node.
    get lineage() {
        return this.parent ? [...this.parent.lineage, this] : [this];
    }
}

function callTree(sites, measure, shape) {
    const root = new CallNode(null, {...CUT_STEP, name: 'all'});
    for (const site of sites) {
        const weight = measure.value(site);
        if (weight > 0) {
            root.add({site, weight, path: pathOf(site, shape)});
        }
    }
    return root;
}
