// The flame graph and the table of sites. They share a measure, a search and a zoom: the table
// lists the sites under the frame that the graph is zoomed in on. Every control only changes the
// address, and `show` draws what that says.

const SEARCH_DELAY = 120; // milliseconds

const liveBlocks = site => figure(site, 'live_blocks');
const changedBlocks = site => changeOf(site).blocks;

function headlineColumns(report, measures) {
    const column = (title, valueOf, format) =>
        ({title, ofSite: valueOf, value: group => group.total(valueOf), format});
    const compared = report.growth && comparedMeasure(report);
    return [
        {title: 'Allocated at', isText: true, value: group => group.headline,
            format: (_, group) => groupTitle(group)},
        ...(compared ? [column('Growth', compared.value, signed(compared.format))] : []),
        ...(compared?.hasBlocksToo ? [column('In blocks', changedBlocks, signed(count))] : []),
        ...measures.filter(measure => measure.key)
            .map(measure => column(measure.title, measure.value, measure.format)),
        column('Live blocks', liveBlocks, count),
    ];
}

function marksTable(report) {
    const mark = {title: 'Mark', isText: true, value: total => total.mark || '[no mark]'};
    const figures = MEASURES.map(({title, key, format}) => figureColumn(title, key, format));
    return table([mark, ...figures, figureColumn('Sites', 'site_count', count)], report.marks);
}

// The few bytes that a clean run leaves at its exit say less than its peak.
function openingMeasure(report, measures, sites) {
    const isCutOff = ['running', 'unfinished'].includes(report.process.ending);
    const preferred =
        ['grew', 'shrank', 'lost', 'gained', ...(isCutOff ? ['live'] : []), 'peak', 'calls',
            'mapped']
        .map(name => measures.find(measure => measure.name === name))
        .filter(measure => measure && !measure.missing);
    // A difference opens on the change in its measure, rather than on the later side's figures.
    return measures.find(measure => !report.before && measure.name === report.whole.measure) ??
        preferred.find(measure => sites.some(site => measure.value(site) > 0)) ?? preferred[0];
}

class Explorer {
    constructor(report, sites, address) {
        Object.assign(this, {report, sites, address});
        this.measures = measuresOf(report, sites);
        this.columns = headlineColumns(report, this.measures);
        this.opening = openingMeasure(report, this.measures, sites);
        // Cut stacks have lost their common root, so they only line up from the allocator's end.
        this.areMostCut = sites.filter(site => site.is_cut).length > sites.length / 2;
        for (const part of ['caption', 'graph', 'listing']) {
            this[part] = html('div', {class: part});
        }
        this.controls = this.makeControls();
    }

    makeControls() {
        const {address} = this;
        this.tabs = this.measures.map(measure => html('button', {
            class: measure.missing && 'faint',
            title: measure.missing || measure.meaning,
            click: () => address.go({measure: measure.name, narrow: null}),
        }, measure.title));
        const shapeBox = (label, name) => checkbox(label, false,
            checked => address.go({[name]: Number(checked), zoom: null, narrow: null}));
        this.boxes = {
            allocatorFirst: shapeBox('Allocators on top', 'allocators'),
            byMark: shapeBox('Group by mark', 'marks'),
        };
        let timer;
        const input = () => {
            clearTimeout(timer);
            timer = setTimeout(() => {
                // One search is one step for Back, however slowly it is typed.
                address.go({search: this.input.value}, {amends: this.typedView === address.view});
                this.typedView = address.view;
            }, SEARCH_DELAY);
        };
        this.input = html('input', {type: 'search', input, 'aria-label': 'Search',
            placeholder: 'Search functions, files, marks, ids'});
        return html('div', {class: 'controls'}, html('div', {class: 'tabs'}, this.tabs),
            this.boxes.allocatorFirst,
            this.report.marks.some(total => total.mark) && this.boxes.byMark, this.input);
    }

    show(view) {
        const key = JSON.stringify({...view, at: null});
        if (key === this.shownKey) {
            return;
        }
        this.shownKey = key;
        const isSet = (value, usual) => (value ? value === '1' : usual);
        this.measure = this.measures.find(({name}) => name === view.measure) ?? this.opening;
        this.shape = {allocatorFirst: isSet(view.allocators, this.areMostCut),
            byMark: isSet(view.marks, this.report.whole.group_by_mark)};
        this.search = searchFor(view.search ?? '');
        this.plantTree(view);
        this.focus = this.root.find(view.zoom ? view.zoom.split('.') : [], Number(view.narrow));

        this.tabs.forEach((tab, index) =>
            tab.setAttribute('aria-pressed', this.measures[index] === this.measure));
        for (const [name, box] of Object.entries(this.boxes)) {
            box.control.checked = this.shape[name];
        }
        if (this.input.value !== (view.search ?? '')) {
            this.input.value = view.search ?? '';
        }
        const hadFocus =
            [this.graph, this.caption].some(part => part.contains(document.activeElement));
        this.draw(view);
        if (hadFocus) {
            this.graph.querySelector('.zoomed')?.focus({preventScroll: true});
        }
    }

    plantTree({only, except}) {
        const key = JSON.stringify([this.measure.name, this.shape, only, except]);
        if (key !== this.treeKey) {
            this.treeKey = key;
            const indexes = new Set((only ?? except ?? '').split('.').filter(Boolean).map(Number));
            this.chosenSites = indexes.size === 0 ? this.sites
                : this.sites.filter(site => indexes.has(site.headline_index) === Boolean(only));
            this.root = callTree(this.chosenSites, this.measure, this.shape);
        }
    }

    draw(view) {
        const {focus, measure, search} = this;
        const inFocus = focus === this.root ? this.chosenSites
            : (focus?.leaves ?? []).map(leaf => leaf.site);
        const sites = search ? inFocus.filter(search.matchesSite) : inFocus;
        const isChosen = Boolean(view.only ?? view.except);
        const showAll = html('a', this.address.link(ALL_SITES), 'Show all');
        this.drawGraph(sites, isChosen);
        const groups = byHeadline(sites);
        const valueOf = measure.key ? measure.value : comparedMeasure(this.report).value;
        fill(this.listing,
            this.shape.byMark && marksTable(this.report),
            remark(plural(sites.length, 'site'), ` at ${plural(groups.length, 'place')}`,
                isChosen && ', chosen in the timeline',
                focus?.parent && [' under ', html('code', {}, focus.step.shortName)],
                search && ' matching the search', '. Click a row for its callers and stacks. ',
                (isChosen || search || focus !== this.root) && showAll),
            table(this.columns, groups, {
                sortBy: this.columns.find(column => column.ofSite === valueOf),
                direction: measure.name === 'shrank' ? 1 : -1,
                step: 15,
                details: group => groupDetails(group, measure.value, measure.format),
                opensFirst: Boolean(view.only ?? view.narrow),
            }));
    }

    drawGraph(sites, isChosen) {
        const {focus, measure, search, address} = this;
        const zoom = node => address.go(node.choice);
        const zoomOut = html('button', {class: 'link', click: () => zoom(this.root)}, 'Zoom out');
        if (measure.missing || !(focus?.weight > 0)) {
            fill(this.caption);
            fill(this.graph, absent(measure.missing ? `Not measured: ${measure.missing}.`
                : [`There are no ${measure.meaning}`,
                    focus ? '.' : [' under this frame. ', zoomOut]]));
            return;
        }
        const found = search && sum(sites, site => Math.max(measure.value(site), 0));
        fill(this.caption, remark(
            `Width: ${measure.meaning}${isChosen ? ', of the sites chosen in the timeline' : ''}. `,
            focus === this.root ? 'Click a frame to zoom in.' : zoomOut,
            search && html('strong', {class: 'found'},
                `Matched ${measure.format(found)} (${share(found, focus.weight)})`)));
        fill(this.graph, flameGraph(focus, measure, search, zoom));
    }
}

function explorerSections(report, explorer) {
    if (!explorer) {
        return card('sites', 'Sites', absent(`Not measured: ${report.missing.live}.`));
    }
    return [
        card('flame-graph', 'Flame graph', explorer.controls, explorer.caption, explorer.graph),
        card('sites', 'Sites', explorer.listing),
    ];
}
