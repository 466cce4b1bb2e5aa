// The top of the page: what was found, how far it can be trusted, and the main figures.

const OUTCOME_TITLES = {
    findings: 'Findings',
    crashed: 'Crashed',
    clean: 'Clean',
    incomplete: 'Not fully checked',
    unmeasured: 'Not measured',
};

const ENDING_CAVEATS = {
    unfinished: 'Unfinished: the process died without a report. These are its figures at death.',
    running: 'A snapshot of a process that was still running.',
};

const GROWTH_SUBJECTS =
    {live: 'Live memory', peak: 'The peak', calls: 'Calls', temporary: 'Temporary blocks'};

const SHOWN_FINDINGS = 8; // of each kind, until the reader asks for more
const SHOWN_OTHERS = 3;

function tile(title, value, note, isBad = false) {
    const state = value === NOT_MEASURED ? 'missing' : isBad && 'bad';
    return html('div', {class: `tile ${state || ''}`},
        html('span', {}, title), html('strong', {}, value), html('small', {}, note));
}

function tiles({process, totals, before}) {
    const blocks = number => number !== null && plural(number, 'block');
    const leak = (title, kind, isFinding) => tile(title, bytes(totals[`${kind}_bytes`]),
        blocks(totals[`${kind}_blocks`]), isFinding && totals[`${kind}_blocks`] > 0);
    const peakError = totals.peak_error > 0 ? ` ± ${bytes(totals.peak_error)}` : '';
    return html('div', {class: 'tiles'},
        tile('Errors', count(totals.errors),
            totals.hidden_errors > 0 ? `${count(totals.hidden_errors)} suppressed`
                : process.scan === 'none' && 'walls not checked',
            totals.errors > 0),
        leak('Lost', 'lost', true),
        leak('Indirectly lost', 'indirect', true),
        leak('Possibly lost', 'possible', false),
        leak('Reachable', 'reachable', false),
        tile('Live', bytes(totals.live_bytes),
            before ? `was ${bytes(before.totals.live_bytes)}` : blocks(totals.live_blocks)),
        tile('Peak', bytes(totals.peak),
            totals.peak_time !== null && `at ${duration(totals.peak_time)}${peakError}`),
        tile('Allocations', count(totals.allocations),
            totals.allocated !== null && `${bytes(totals.allocated)} in all`),
        totals.mapped_blocks > 0 && tile('Mapped', bytes(totals.mapped_bytes),
            totals.mapped_resident !== null && `${bytes(totals.mapped_resident)} resident`));
}

function growthText(report) {
    const {totals, before, growth_total: change} = report;
    const {name, title, format} = comparedMeasure(report);
    if (change === null) {
        return 'The two sides cannot be compared: one was not measured';
    }
    const subject = GROWTH_SUBJECTS[name] ?? `${title} bytes`;
    const detail = name !== 'live' ? ''
        : ` (${signed(count)(totals.live_blocks - before.totals.live_blocks)} blocks)`;
    return change === 0 ? `${subject} did not change${detail}`
        : `${subject} ${change > 0 ? 'grew' : 'shrank'} by ${format(Math.abs(change))}${detail}`;
}

function leadLine(label, colour, title, text) {
    return [tag(label, colour), html('span', {}, title), html('span', {class: 'figure'}, text)];
}

// "40.8 KiB (19.5 KiB direct) in 312 blocks".
function lossText({sites}) {
    const total = key => sum(sites, site => site[key]);
    const [all, direct] = [total('credited_bytes'), total('lost_bytes')];
    return `${bytes(all)}${all > direct ? ` (${bytes(direct)} direct)` : ''} in ` +
        plural(total('credited_blocks'), 'block');
}

function gainText(report, group) {
    const rise = report.growing.find(row => row.headline_index === group.sites[0].headline_index);
    const gained = group.total(GAINED.value);
    const rate = bytes(Math.round(gained * 1e9 / Math.max(rise.until - rise.since, 1)));
    return `+${bytes(gained)} since ${duration(rise.since)}, ${rate} a second`;
}

// Each kind of finding, largest first. None is left out in silence: the rest are a click away.
function leads(report, sites, address) {
    const groupLeads = (groups, step, labelOf, colour, valueOf, textOf, format = bytes) =>
        list('leads', groups, step, group => disclosure(
            leadLine(labelOf(group), colour, [headline(group),
                group.sites.length > 1 && tag(plural(group.sites.length, 'stack'))], textOf(group)),
            () => groupDetails(group, valueOf, format)));
    // Empty blocks leak too, so these go by blocks and are only ranked by bytes.
    const losses = (isIn, valueOf) => byHeadline(sites.filter(isIn))
        .sort((a, b) => b.total(valueOf) - a.total(valueOf));
    const credited = site => site.credited_bytes;
    const indirect = site => site.indirect_bytes;
    const unreferenced = site => site.unreferenced_bytes;
    const isCycle = site => report.ownedBy(site).some(row => row.cycle !== null);
    const compared = report.growth && comparedMeasure(report);
    const changed = report.growth ? sites.filter(site => site.change) : [];
    const errorLead = error => html('a', address.link({at: errorId(error)}),
        leadLine(error.kind, 'lost', headline(report.site(error.site)), error.text));
    return [
        compared && groupLeads(ranked(byHeadline(changed), group => group.total(compared.value)),
            SHOWN_OTHERS, () => 'grew', 'indirect', compared.value,
            group => signed(compared.format)(group.total(compared.value)), compared.format),
        list('leads', report.errors.filter(error => !error.is_hidden), SHOWN_FINDINGS, errorLead),
        groupLeads(losses(site => site.lost_blocks > 0, credited), SHOWN_FINDINGS,
            group => (group.sites.every(isCycle) ? 'lost cycle' : 'lost'),
                'lost', credited, lossText),
        groupLeads(losses(site => site.indirect_blocks > 0 && site.lost_blocks === 0, indirect),
            SHOWN_OTHERS, () => 'indirect', 'indirect', indirect,
            group => amount(group.total(indirect), sum(group.sites, site => site.indirect_blocks))),
        groupLeads(report.before ? [] : rankedHeadlines(sites, GAINED.value), SHOWN_OTHERS,
            () => 'growing', 'possible', GAINED.value, group => gainText(report, group)),
        groupLeads(report.before ? [] : rankedHeadlines(sites, unreferenced), SHOWN_OTHERS,
            () => 'mapped', 'neutral', unreferenced,
            group => `no pointer left to ${bytes(group.total(unreferenced))}`),
    ];
}

function runFacts({process, processes}) {
    const started = new Date(process.started_at / 1e6).toISOString().slice(0, 19).replace('T', ' ');
    return [
        processes.length > 1 ? `${count(processes.length)} processes` : `pid ${process.pid}`,
        process.ending_text,
        process.duration > 0 && duration(process.duration),
        process.started_at > 0 && `started ${started} UTC`,
        process.options,
    ].filter(Boolean).join(' · ');
}

// Each crash, or else the place of a signal that was none.
function signalViews(report) {
    const view = (title, site) => html('div', {}, html('h4', {}, title), site && stackView(site));
    const crashes = report.incidents.filter(incident => incident.kind === 'crash');
    const signalled = report.site(report.process.crash_site);
    return crashes.length === 0 ? signalled && view('The signal arrived at', signalled)
        : list('crashes', crashes, 3, ({program, pid, signal, site}) =>
            view(`${program} (pid ${pid}) crashed, by signal ${signal}`, report.site(site)));
}

function caveatsOf(report) {
    const unjudged = report.processes.length === 0 ? []
        : report.incidents.filter(incident => incident.kind === 'no_verdict');
    return [
        ENDING_CAVEATS[report.process.ending],
        ...unjudged.map(({program, pid, reason}) =>
            `No verdict from ${program} (pid ${pid}): ${reason}.`),
        ...report.notes,
        report.sites_left_out > 0 && 'The totals are whole, but this view leaves out ' +
            `${plural(report.sites_left_out, 'minor site')}. A report with ` +
            `--pid ${report.process.pid} has them all.`,
    ].filter(Boolean);
}

function verdictSection(report, sites, address) {
    const {process, before, outcome} = report;
    const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
    // Growth is no finding, but where there is none it is what the reader came for.
    const gained =
        !before && ['clean', 'incomplete'].includes(outcome) ? sum(sites, GAINED.value) : 0;
    const badges = [gained > 0 && 'Growing',
        (gained === 0 || outcome !== 'clean') && OUTCOME_TITLES[outcome]];
    return html('section', {id: 'verdict', class: `card ${gained > 0 ? 'growing' : outcome}`},
        html('p', {class: 'run'},
            badges.map(badge => badge && html('span', {class: 'outcome'}, badge)),
            html('code', {class: 'command', title: process.command},
                process.command || process.program)),
        html('h1', {}, before ? growthText(report)
            : gained > 0 ? `Still growing, by ${bytes(gained)} so far` : sentence(report.verdict)),
        before && remark(`Before: ${before.verdict}. ${runFacts(before)}`),
        remark(before && `After: ${report.verdict}. `,
            gained > 0 && `${sentence(report.verdict)}. `, runFacts(report)),
        signalViews(report),
        list('caveats', caveatsOf(report), 5, text => html('p', {}, text)),
        outcome !== 'unmeasured' && [leads(report, sites, address), tiles(report)]);
}
