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

const TOP_FINDINGS = 3;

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
            totals.allocated !== null && `${bytes(totals.allocated)} in all`));
}

function growthText({totals, before}) {
    if (totals.live_bytes === null || before.totals.live_bytes === null) {
        return 'The two sides cannot be compared: one was not measured';
    }
    const change = totals.live_bytes - before.totals.live_bytes;
    const blocks = `${signed(count)(totals.live_blocks - before.totals.live_blocks)} blocks`;
    return change === 0 ? `Live bytes did not change (${blocks})`
        : `Live memory ${change > 0 ? 'grew' : 'shrank'} by ${bytes(Math.abs(change))} (${blocks})`;
}

function topFindings(report, sites) {
    const line = (label, colour, site, text) =>
        [tag(label, colour), headline(site), html('span', {class: 'figure'}, text)];
    const top = (label, colour, valueOf, textOf) => ranked(sites, valueOf).slice(0, TOP_FINDINGS)
        .map(site => siteDisclosure(site, line(label, colour, site, textOf(site))));
    const errors = report.errors.filter(error => !error.is_hidden).slice(0, TOP_FINDINGS);
    return html('div', {class: 'leads'},
        top('grew', 'indirect', site => changeOf(site).bytes,
            site => signed(bytes)(site.change.bytes)),
        errors.map(error => html('a', {href: '#errors'},
            line(error.kind, 'lost', report.site(error.site), error.text))),
        top('lost', 'lost', site => site.leaked,
            site => amount(site.leaked, site.lost_blocks + site.indirect_blocks)),
        top('grew steadily', 'possible', site => (site.is_growing ? site.live_bytes : 0),
            site => amount(site.live_bytes, site.live_blocks)));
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

function verdictSection(report, sites) {
    const {process, before} = report;
    const caveats = [ENDING_CAVEATS[process.ending], ...report.notes].filter(Boolean);
    const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
    return html('section', {id: 'verdict', class: `card ${report.outcome}`},
        html('p', {class: 'run'},
            html('span', {class: 'outcome'}, OUTCOME_TITLES[report.outcome]),
            html('code', {class: 'command', title: process.command},
                process.command || process.program)),
        html('h1', {}, before ? growthText(report) : sentence(report.verdict)),
        before && remark(`Before: ${before.verdict}. ${runFacts(before)}`),
        remark(before && `After: ${report.verdict}. `, runFacts(report)),
        signalViews(report),
        list('caveats', caveats, 5, text => html('p', {}, text)),
        report.outcome !== 'unmeasured' && [tiles(report), topFindings(report, sites)]);
}
