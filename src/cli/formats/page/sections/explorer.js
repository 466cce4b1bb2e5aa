// The flame graph and the table of sites. They share a measure, a search and a zoom: the table
// lists the sites under the frame that the graph is zoomed in on.

const SEARCH_DELAY = 120; // milliseconds

function siteColumns(report, measures) {
    const growth = [
        {title: 'Growth', value: site => changeOf(site).bytes, format: signed(bytes)},
        {title: 'In blocks', value: site => changeOf(site).blocks, format: signed(count)},
    ];
    return [
        {title: 'Site', isText: true, value: site => site.headline,
            format: (_, site) => [headline(site), siteTags(site)]},
        ...(report.growth ? growth : []),
        ...measures.filter(measure => measure.key),
        {title: 'Live blocks', value: site => figure(site, 'live_blocks'), format: count},
    ];
}

function marksTable(report) {
    const mark = {title: 'Mark', isText: true, value: total => total.mark || '[no mark]'};
    return table([mark, ...MEASURES, figureColumn('Sites', 'site_count', count)], report.marks);
}

class Explorer {
    constructor(report, sites) {
        this.report = report;
        this.sites = sites;
        this.measures = measuresOf(report);
        this.columns = siteColumns(report, this.measures);
        const isTelling = one => !one.missing && sites.some(site => one.value(site) > 0);
        this.measure = this.measures.find(isTelling) || this.measures.find(one => !one.missing);
        // Cut stacks have lost their common root, so they only line up from the allocator's end.
        const cut = sites.filter(site => site.is_cut).length;
        this.shape = {allocatorFirst: cut > sites.length / 2, byMark: report.group_by_mark};
        this.search = null;
        for (const part of ['tabs', 'caption', 'graph', 'listing']) {
            this[part] = html('div', {class: part});
        }
        this.rebuild();
    }

    controls() {
        const reshape = name => checked => {
            this.shape[name] = checked;
            this.rebuild();
        };
        let timer;
        const input = ({target}) => {
            clearTimeout(timer);
            timer = setTimeout(() => {
                this.search = searchFor(target.value);
                this.draw();
            }, SEARCH_DELAY);
        };
        return html('div', {class: 'controls'}, this.tabs,
            checkbox('Allocators on top', this.shape.allocatorFirst, reshape('allocatorFirst')),
            this.report.marks.some(total => total.mark) &&
                checkbox('Group by mark', this.shape.byMark, reshape('byMark')),
            html('input', {type: 'search', input, 'aria-label': 'Search',
                placeholder: 'Search functions, files, marks'}));
    }

    rebuild() {
        const choose = measure => () => {
            this.measure = measure;
            this.rebuild();
            this.tabs.querySelector('[aria-pressed=true]').focus();
        };
        fill(this.tabs, this.measures.map(measure => html('button', {
            'aria-pressed': String(measure === this.measure),
            class: measure.missing && 'faint',
            title: measure.missing || measure.meaning,
            click: choose(measure),
        }, measure.title)));
        this.zoom(callTree(this.sites, this.measure, this.shape));
    }

    zoom(node) {
        this.focus = node;
        hideTooltip();
        this.draw();
    }

    draw() {
        const {focus, measure, search} = this;
        const inFocus = focus.parent ? focus.leaves.map(leaf => leaf.site) : this.sites;
        const sites = search ? inFocus.filter(search.matchesSite) : inFocus;
        this.drawGraph(sites);
        const isGrowth = !measure.key;
        const sortBy = isGrowth ? this.report.growth && this.columns[1] : measure;
        fill(this.listing,
            this.shape.byMark && marksTable(this.report),
            remark(plural(sites.length, 'site'),
                focus.parent && [' under ', html('code', {}, focus.step.name)],
                search && ' matching the search', '. Click one for its stack.'),
            table(this.columns, sites, {sortBy, direction: measure.name === 'shrank' ? 1 : -1,
                step: 15, details: siteDetails}));
    }

    drawGraph(sites) {
        const {focus, measure, search} = this;
        if (measure.missing || focus.weight === 0) {
            fill(this.caption);
            fill(this.graph, absent(measure.missing
                ? `Not measured: ${measure.missing}.` : `There are no ${measure.meaning}.`));
            return;
        }
        const found = search && sum(sites, site => Math.max(measure.value(site), 0));
        const zoomOut = () => this.zoom(focus.lineage[0]);
        fill(this.caption, remark(
            `Width: ${measure.meaning}. `,
            focus.parent ? html('button', {class: 'link', click: zoomOut}, 'Zoom out')
                : 'Click a frame to zoom in.',
            search && html('strong', {class: 'found'},
                `Matched ${measure.format(found)} (${share(found, focus.weight)})`)));
        fill(this.graph, flameGraph(focus, measure, search, node => this.zoom(node)));
    }
}

function explorerSections(report, sites) {
    if (report.missing.live) {
        return card('sites', 'Sites', absent(`Not measured: ${report.missing.live}.`));
    }
    const explorer = new Explorer(report, sites);
    return [
        card('flame-graph', 'Flame graph', explorer.controls(), explorer.caption, explorer.graph),
        card('sites', 'Sites', explorer.listing),
    ];
}
