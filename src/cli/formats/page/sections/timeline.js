// The heap over time, stacked by the headlines that held most of it.

const TIMELINE = {height: 220, left: 56, right: 12, top: 20, bottom: 22, series: 6};
const POINT_SITES = 8;
const PIXELS_PER_TICK = 110;

// Round values from 0 to at least `limit`, in about `number` steps.
function ticksTo(limit, number, isBinary) {
    const rough = Math.max(limit / number, 1);
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = isBinary ? 2 ** Math.ceil(Math.log2(rough))
        : decade * [1, 2, 5, 10].find(factor => decade * factor >= rough);
    return Array.from({length: Math.max(Math.ceil(limit / step), 1) + 1}, (_, i) => i * step);
}

// A point lists only its largest sites, so a band lacks those of its sites that were not among
// them. The last band is the rest. Each has the choice that shows its stacks.
function timelineBands(report, points) {
    const bands = new Map();
    points.forEach(point => point.sites.forEach((id, rank) => {
        const site = report.site(id);
        if (!bands.has(site.headline_index)) {
            bands.set(site.headline_index,
                {index: site.headline_index, sites: new Set(), sizes: new Map()});
        }
        const {sites, sizes} = bands.get(site.headline_index);
        sites.add(site);
        sizes.set(point, (sizes.get(point) ?? 0) + point.site_bytes[rank]);
    }));
    const largestBands = ranked([...bands.values()], band => sum([...band.sizes.values()], Number))
        .slice(0, TIMELINE.series);
    const choice = {...ALL_SITES, at: 'sites', measure: 'peak'};
    const named = largestBands.map(({index, sites, sizes}, place) => ({
        colour: `series-${place}`,
        title: () => headline(byHeadline([...sites])[0]),
        bytesAt: point => sizes.get(point) ?? 0,
        choice: {...choice, only: index,
            measure: [...sites].some(site => site.peak > 0) ? 'peak' : 'allocated'},
    }));
    return [...named, {
        colour: 'rest',
        title: () => (named.length > 0 ? 'other sites' : 'live bytes'),
        bytesAt: point => Math.max(point.live - sum(named, band => band.bytesAt(point)), 0),
        choice: {...choice, except: largestBands.map(band => band.index).join('.')},
    }];
}

function timelineAxes(width, x, y, timeTicks, byteTicks) {
    const {left, right, height} = TIMELINE;
    return [
        byteTicks.map(tick => [
            svg('line', {class: 'grid', x1: left, x2: width - right, y1: y(tick), y2: y(tick)}),
            svg('text', {x: left - 8, y: y(tick) + 4, 'text-anchor': 'end'}, bytes(tick)),
        ]),
        timeTicks.map(tick => svg('text', {x: x(tick), y: height - 5, 'text-anchor': 'middle'},
            tick > 0 ? duration(tick) : '0')),
    ];
}

function timelineAreas(points, bands, x, y, address) {
    const outline = count => points.map(point =>
        [x(point.time), y(sum(bands.slice(0, count), band => band.bytesAt(point)))]);
    return bands.map((band, index) => svg('polygon', {
        style: `fill: var(--${band.colour})`,
        points: [...outline(index + 1), ...outline(index).reverse()].join(' '),
        click: () => address.go(band.choice),
    }));
}

function pointTooltip(point, bands) {
    const row = (label, value) => html('div', {class: 'spread'}, html('span', {}, label), value);
    return [
        html('strong', {}, `At ${duration(point.time)}`),
        row('Live', bytes(point.live)),
        row('Resident', bytes(point.resident)),
        bands.filter(band => band.bytesAt(point) > 0).map(band =>
            row([swatch(band.colour), band.title()], bytes(band.bytesAt(point)))),
    ];
}

function timelineChart({points, totals, bands, address}, width, withResident) {
    const {height, left, right, top, bottom} = TIMELINE;
    const residents = withResident ? points.filter(point => point.resident !== null) : [];
    const end = Math.max(largest(points, point => point.time), totals.peak_time, 1);
    const byteTicks = ticksTo(Math.max(totals.peak, largest(points, point => point.live),
        largest(residents, point => point.resident)), 5, true);
    const x = time => left + (width - left - right) * time / end;
    const y = size => height - bottom - (height - top - bottom) * size / byteTicks.slice(-1)[0];
    const timeTicks = ticksTo(end, width / PIXELS_PER_TICK, false)
        .filter(tick => x(tick) < width - 24);

    const cursor = svg('line', {class: 'cursor', y1: top, y2: y(0), visibility: 'hidden'});
    function mousemove(event) {
        const bounds = event.currentTarget.getBoundingClientRect();
        const distance = point =>
            Math.abs(x(point.time) - (event.clientX - bounds.left) * width / bounds.width);
        const point = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
        furnish(cursor, {x1: x(point.time), x2: x(point.time), visibility: 'visible'}, []);
        showTooltip(event, pointTooltip(point, bands));
    }
    function mouseleave() {
        cursor.setAttribute('visibility', 'hidden');
        hideTooltip();
    }
    const [peakX, peakY] = [x(totals.peak_time), y(totals.peak)];
    return svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', mousemove, mouseleave,
        'aria-label': 'Live bytes over time'},
    timelineAxes(width, x, y, timeTicks, byteTicks),
    timelineAreas(points, bands, x, y, address),
    svg('polyline', {class: 'resident',
        points: residents.map(point => [x(point.time), y(point.resident)]).join(' ')}),
    totals.peak_time !== null && [
        svg('circle', {class: 'peak', cx: peakX, cy: peakY, r: 3.5}),
        svg('text', {class: 'peak', x: peakX, y: peakY - 8,
            'text-anchor': peakX > width / 2 ? 'end' : 'start'}, `peak ${bytes(totals.peak)}`),
    ],
    cursor);
}

// Samples can miss a spike, and a short run has none. The start, the peak and the end are known.
function timelinePoints({totals, process, timeline}, sites) {
    function moment(time, live, key) {
        const most = [];
        for (const site of sites) { // sorting a million would take seconds
            if (site[key] > (most[POINT_SITES - 1]?.[key] ?? 0)) {
                most.splice(0, Infinity,
                    ...ranked([...most, site], one => one[key]).slice(0, POINT_SITES));
            }
        }
        return {time, live, resident: null, sites: most.map(site => site.id),
            site_bytes: most.map(site => site[key])};
    }
    const end = moment(process.duration, totals.live_bytes, 'live_bytes');
    return [
        {time: 0, live: 0, resident: null, sites: [], site_bytes: []},
        ...timeline,
        moment(totals.peak_time, totals.peak, 'peak'),
        {...end, resident: totals.resident},
    ].filter(point => point.time !== null && point.live !== null).sort((a, b) => a.time - b.time);
}

function timelineSection(whole, allSites, address) {
    // Heaps of several processes do not add up over time.
    const report = highestProcess(whole) ?? whole;
    if (!(report.totals.peak > 0)) {
        return card('timeline', 'Heap over time', absent('This run has no timeline.'));
    }
    const points = timelinePoints(report, report === whole ? allSites : report.allocationSites());
    const bands = timelineBands(report, points);
    const chart = html('div', {class: 'chart'});
    // A resident size that dwarfs the heap would flatten it.
    const resident = largest(report.timeline, point => point.resident);
    let withResident = resident > 0 && resident < 3 * report.totals.peak;
    let width = 0;
    const data = {points, totals: report.totals, bands, address};
    const draw = () => fill(chart, timelineChart(data, width, withResident));
    new ResizeObserver(() => {
        if (chart.clientWidth > 0 && chart.clientWidth !== width) {
            width = chart.clientWidth;
            draw();
        }
    }).observe(chart);
    const toggle = checked => {
        withResident = checked;
        draw();
    };
    return card('timeline', 'Heap over time', highestProcessRemark(whole), chart,
        html('div', {class: 'spread'},
            legend(bands.map(band => [band.colour, band.title(), address.link(band.choice)])),
            resident > 0 && checkbox('Resident size (dashed)', withResident, toggle)));
}
