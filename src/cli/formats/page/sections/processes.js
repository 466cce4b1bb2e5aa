// The processes of a run that had several.

function processPicker({processes}, address) {
    const change = ({target}) => address.go({...ALL_SITES, process: target.selectedIndex || null});
    return html('select', {'aria-label': 'Process', change}, html('option', {}, 'All processes'),
        processes.map(part => html('option', {}, `${part.label} (pid ${part.process.pid})`)));
}

function highestProcess({processes, totals}) {
    return processes.find(part => part.totals.peak === totals.peak);
}

// For what does not add up over processes, and is therefore shown of one.
function highestProcessRemark(report) {
    const highest = highestProcess(report);
    return highest && remark('Of ', html('code', {}, highest.label), ', whose peak was highest.');
}

function processesSection(report, address) {
    if (report.processes.length === 0) {
        return null;
    }
    const total = (title, key, format) => ({title, value: part => part.totals[key], format});
    const colours = {findings: 'lost', crashed: 'lost', clean: 'good'};
    const columns = [
        {title: 'Command', isText: true, value: part => part.process.command,
            format: (command, part) => [
                tag(OUTCOME_TITLES[part.outcome], colours[part.outcome] || 'possible'),
                html('a', {title: command, ...address.link({...ALL_SITES, at: 'verdict',
                    process: report.processes.indexOf(part) + 1})}, html('code', {}, part.label)),
            ]},
        {title: 'Pid', value: part => part.process.pid},
        {title: 'Ending', value: part => part.process.ending_text},
        total('Errors', 'errors', count),
        total('Lost', 'leaked', bytes),
        total('Peak', 'peak', bytes),
        total('Calls', 'allocations', count),
    ];
    const urgency = part =>
        ['crashed', 'findings', 'unmeasured', 'incomplete', 'clean'].indexOf(part.outcome);
    return card('processes', 'Processes',
        remark('Choose one to see the whole page for it alone.'),
        table(columns, report.processes.toSorted((a, b) => urgency(a) - urgency(b))));
}
