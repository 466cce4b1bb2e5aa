// The processes of a run that had several.

function processesSection(report) {
    if (report.processes.length === 0) {
        return null;
    }
    const total = (title, key, format) => ({title, value: part => part.totals[key], format});
    const colours = {findings: 'lost', crashed: 'lost', clean: 'good'};
    const columns = [
        {title: 'Command', isText: true, value: part => part.process.command,
            format: (command, part) => [
                tag(OUTCOME_TITLES[part.outcome], colours[part.outcome] || 'possible'),
                html('code', {title: command}, command),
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
    const details = part => [part.verdict, ...part.notes].map(text => remark(text));
    return card('processes', 'Processes',
        table(columns, [...report.processes].sort((a, b) => urgency(a) - urgency(b)), {details}));
}
