// The data in the page, made easy to walk. It is the JSON document of docs/formats.md, except that
// a table is a list of its keys followed by lists of values, which is a third of the size.

// Rows read their values in place, since copying those of 200,000 sites would take a while.
function rowsOf(lists, report) {
    class Row {
        constructor(values) {
            this.values = values;
        }
    }
    Row.prototype.report = report;
    (lists[0] || []).forEach((key, index) => Object.defineProperty(Row.prototype, key, {
        get() {
            return this.values[index];
        },
    }));
    return lists.slice(1).map(values => new Row(values));
}

const TABLES = ['memory', 'timeline', 'threads', 'pools', 'puddles', 'rules', 'errors', 'advice',
    'marks', 'sites', 'holders', 'frames', 'modules', 'growth', 'headlines', 'growing',
    'ownerships', 'incidents', 'odd_calls'];

// What a site is, whatever its figures.
const IDENTITY_KEYS = ['headline', 'headline_index', 'caller_index', 'call', 'stack', 'is_cut',
    'mark', 'pool'];

function baseName(path) {
    return path.slice(path.lastIndexOf('/') + 1);
}

function poolName(pool) {
    if (pool.name !== null) {
        return pool.name;
    }
    return pool.item_size > 0 ? `up to ${bytes(pool.item_size)}` : 'large blocks';
}

// A whole run, one process of it, or the earlier side of a difference. A process has figures of its
// own, on the stacks, names and holders of its `whole`.
class Report {
    constructor(data, whole = this) {
        Object.assign(this, data, {whole});
        for (const name of TABLES) {
            this[name] = data[name] && rowsOf(data[name], this);
        }
        this.processes = (data.processes ?? []).map(process => new Report(process, this));
        this.before = data.before && new Report(data.before);
        this.functionsByFrame = new Array(this.frames?.length ?? 0);
        if (whole !== this && this.sites.length > 0) {
            const {prototype} = this.sites[0].constructor;
            IDENTITY_KEYS.forEach(key => Object.defineProperty(prototype, key, {
                get() {
                    return whole.site(this.id)[key];
                },
            }));
        }
        // A headline that both sides of a difference have is one row.
        if (this.before) {
            const rows = new Map(this.headlines.map(row => [row.headline, row]));
            this.before.headlines = this.before.headlines.map(row => rows.get(row.headline) ?? row);
        }
    }

    site(id) {
        this.sitesById ??= new Map(this.sites.map(site => [site.id, site]));
        return this.sitesById.get(id) ?? (this.whole === this ? undefined : this.whole.site(id));
    }

    headlineAt(index) {
        return this.whole.headlines[index];
    }

    threadName(id) {
        const name = this.threads.find(thread => thread.id === id)?.name;
        return name ? `${id} (${name})` : `${id}`;
    }

    // The rows of `ownerships` that tell what a site's lost blocks hold.
    ownedBy(site) {
        this.ownershipsByOwner ??= Map.groupBy(this.ownerships, row => row.owner);
        return this.ownershipsByOwner.get(site.id) ?? [];
    }

    // What a frame stands for: the calls inlined in it, innermost first, and then its function.
    functions(frameIndex) {
        if (!this.functionsByFrame[frameIndex]) {
            const frame = this.frames[frameIndex];
            const module = frame.module === null ? '' : baseName(this.modules[frame.module].path);
            const withoutModule = frame.kind === 'native' ? frame.offset : frame.kind;
            const address = module ? `${module}+${frame.offset}` : withoutModule;
            const start = frame.function ? `${module}+${frame.function}` : address;
            const symbols = frame.symbols.length > 0 ? frame.symbols : [{}];
            this.functionsByFrame[frameIndex] = symbols.map((symbol, index) => ({
                name: symbol.name || start,
                shortName: symbol.short_name || symbol.name || start,
                isNamed: Boolean(symbol.name),
                isInlined: index < symbols.length - 1,
                place: symbol.file ? symbol.file + (symbol.line ? `:${symbol.line}` : '') : '',
                module,
                address,
            }));
        }
        return this.functionsByFrame[frameIndex];
    }

    // The sites that allocated or mapped. In a difference each has its `change`, and those that
    // exist only on the earlier side are there too, with no other figures.
    allocationSites() {
        const shared = (this.sites_of_whole ?? []).map(index => this.whole.sites[index]);
        const sites = this.sites.concat(shared)
            .filter(site => site.allocations > 0 || site.live_blocks > 0 || site.mapped_blocks > 0);
        for (const change of this.growth || []) {
            if (change.is_gone) {
                const earlier = this.before.site(change.site);
                const identity = ['report', 'id', ...IDENTITY_KEYS].map(key => [key, earlier[key]]);
                sites.push({...Object.fromEntries(identity), change});
            } else {
                this.site(change.site).change = change;
            }
        }
        return sites;
    }
}
