// The heap over time, stacked by the sites that held most of it.

const TIMELINE = {width: 1200, height: 220, left: 64, right: 12, top: 20, bottom: 22, series: 6};

// Round values from 0 to at least `limit`, in about `number` steps.
function ticksTo(limit, number, isBinary) {
    const rough = Math.max(limit / number, 1);
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = isBinary ? 2 ** Math.ceil(Math.log2(rough))
        : decade * [1, 2, 5, 10].find(factor => decade * factor >= rough);
    return Array.from({length: Math.max(Math.ceil(limit / step), 1) + 1}, (_, i) => i * step);
}

// A point lists only its largest sites, so a site's band is missing where it was not among them.
function timelineBands(report, points) {
    const totals = new Map();
    points.forEach(point => point.sites.forEach((id, rank) =>
        totals.set(id, (totals.get(id) || 0) + point.site_bytes[rank])));
    return ranked([...totals.keys()], id => totals.get(id)).slice(0, TIMELINE.series)
        .map((id, index) => ({
            colour: `series-${index}`,
            site: report.site(id),
            bytesAt: point => point.site_bytes[point.sites.indexOf(id)] || 0,
        }));
}

function timelineAxes(x, y, timeTicks, byteTicks) {
    const {left, right, width, height} = TIMELINE;
    return [
        byteTicks.map(tick => [
            svg('line', {class: 'grid', x1: left, x2: width - right, y1: y(tick), y2: y(tick)}),
            svg('text', {x: left - 8, y: y(tick) + 4, 'text-anchor': 'end'}, bytes(tick)),
        ]),
        timeTicks.map(tick => svg('text', {x: x(tick), y: height - 5, 'text-anchor': 'middle'},
            tick > 0 ? duration(tick) : '0')),
    ];
}

function timelineAreas(points, bands, x, y) {
    const area = (colour, heightOf) => svg('polygon', {
        style: `fill: var(--${colour})`,
        points: [[x(points[0].time), y(0)],
            ...points.map(point => [x(point.time), y(heightOf(point))]),
            [x(points[points.length - 1].time), y(0)]].join(' '),
    });
    const stacked = bands.map((band, index) =>
        area(band.colour, point => sum(bands.slice(0, index + 1), below => below.bytesAt(point))));
    return [area('rest', point => point.live), stacked.reverse()];
}

function pointTooltip(point, bands) {
    const row = (label, value) => html('div', {class: 'spread'}, html('span', {}, label), value);
    return [
        html('strong', {}, `At ${duration(point.time)}`),
        row('Live', bytes(point.live)),
        row('Resident', bytes(point.resident)),
        bands.filter(band => band.bytesAt(point) > 0).map(band =>
            row([swatch(band.colour), headline(band.site)], bytes(band.bytesAt(point)))),
    ];
}

function timelineChart(points, totals, bands, withResident) {
    const {width, height, left, right, top, bottom} = TIMELINE;
    const residents = withResident ? points.filter(point => point.resident !== null) : [];
    const end = Math.max(largest(points, point => point.time), totals.peak_time, 1);
    const byteTicks = ticksTo(Math.max(totals.peak, largest(points, point => point.live),
        largest(residents, point => point.resident)), 5, true);
    const x = time => left + (width - left - right) * time / end;
    const y = size => height - bottom - (height - top - bottom) * size / byteTicks.slice(-1)[0];
    const timeTicks = ticksTo(end, 10, false).filter(tick => x(tick) < width - 24);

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
    timelineAxes(x, y, timeTicks, byteTicks),
    timelineAreas(points, bands, x, y),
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
function timelinePoints(part) {
    const {totals, process} = part;
    function moment(time, live, key) {
        const sites = ranked((part.sites || []).filter(site => site[key] > 0), site => site[key])
            .slice(0, TIMELINE.series);
        return {time, live, resident: null, sites: sites.map(site => site.id),
            site_bytes: sites.map(site => site[key])};
    }
    const known = [{time: 0, live: 0, resident: null, sites: [], site_bytes: []}];
    if (part.sites || part.timeline.length < 2) { // without sites, they would notch the bands
        known.push(moment(totals.peak_time, totals.peak, 'peak'),
            {...moment(process.duration, totals.live_bytes, 'live_bytes'), resident: totals.resident});
    }
    return [...part.timeline, ...known.filter(point => point.time !== null && point.live !== null)]
        .sort((a, b) => a.time - b.time);
}

function timelineSection(report) {
    function render(part) {
        const points = timelinePoints(part);
        const bands = timelineBands(report, points);
        const chart = html('div', {class: 'chart'});
        const draw = withResident => fill(chart, timelineChart(points, part.totals, bands, withResident));
        // A resident size that dwarfs the heap would flatten it.
        const resident = largest(part.timeline, point => point.resident);
        const fits = resident > 0 && resident < 3 * part.totals.peak;
        draw(fits);
        return [
            chart,
            html('div', {class: 'spread'},
                legend([...bands.map(band => [band.colour, headline(band.site)]),
                    ['rest', bands.length > 0 ? 'other sites' : 'live bytes']]),
                resident > 0 && checkbox('Resident size (dashed)', fits, draw)),
        ];
    }
    return card('timeline', 'Heap over time',
        perProcess(report, part => part.totals.peak > 0, render, {addsUp: false}) ||
            absent('This run has no timeline.'));
}
