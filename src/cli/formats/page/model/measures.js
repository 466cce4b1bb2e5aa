// What sites can be weighed by. `key` is the figure's name in a site and in a mark's total.

const MEASURES = [
    {name: 'lost', title: 'Lost', key: 'leaked', format: bytes, hue: 8,
        value: site => figure(site, 'credited_bytes'),
        meaning: 'bytes that nothing points to, with those that only they hold'},
    {name: 'live', title: 'Live', key: 'live_bytes', format: bytes, hue: 205,
        meaning: 'bytes not yet freed'},
    {name: 'peak', title: 'At peak', key: 'peak', format: bytes, hue: 255,
        meaning: 'bytes that were live when the heap was largest'},
    {name: 'calls', title: 'Calls', key: 'allocations', format: count, hue: 160,
        meaning: 'allocations'},
    {name: 'temporary', title: 'Temporary', key: 'temporary', format: count, hue: 40,
        meaning: 'blocks freed before their thread allocated again'},
    {name: 'allocated', title: 'Allocated', key: 'allocated', format: bytes, hue: 185,
        meaning: 'bytes allocated over the whole run'},
    {name: 'mapped', title: 'Mapped', key: 'mapped_bytes', format: bytes, hue: 290,
        meaning: 'bytes that the program has mapped itself and not unmapped'},
].map(measure => ({value: site => figure(site, measure.key), ...measure}));

const GAINED = {name: 'gained', title: 'Growing', key: 'gained', format: bytes, hue: 30,
    value: site => site.gained_held ?? 0,
    meaning: 'bytes gained by what is still growing at the end'};

// What a difference compares: `value` is a site's change in it.
function comparedMeasure(report) {
    const measure = MEASURES.find(({name}) => name === report.growth_measure);
    const unit = measure.format === bytes ? 'bytes' : 'blocks';
    return {...measure, value: site => changeOf(site)[unit],
        hasBlocksToo: unit === 'bytes' && measure.name !== 'peak',
        missing: report.missing[measure.name] || report.before.missing[measure.name]};
}

function growthMeasures(report) {
    const {format, value, meaning, missing} = comparedMeasure(report);
    return [
        {name: 'grew', title: 'Grew', format, hue: 22, value, missing,
            meaning: `more ${meaning} than on the earlier side`},
        {name: 'shrank', title: 'Shrank', format, hue: 140, value: site => -value(site), missing,
            meaning: `fewer ${meaning} than on the earlier side`},
    ];
}

// A site that is gone from the later snapshot has no figures there.
function figure(row, key) {
    return row[key] === undefined ? 0 : row[key];
}

const NO_CHANGE = {bytes: 0, blocks: 0};

function changeOf(site) {
    return site.change || NO_CHANGE;
}

// Each has `missing`, the reason why it was not measured, if it was not.
function measuresOf(report, sites) {
    const growth = report.before ? growthMeasures(report) : [];
    const gained = !report.before && sites.some(site => GAINED.value(site) > 0) ? [GAINED] : [];
    return [...growth, ...gained,
        ...MEASURES.map(one => ({...one, missing: report.missing[one.name]}))];
}
