// Reads the data, which follows the scripts in the file, and lays out the sections.

// A section gives nothing where the report has nothing of its kind.
function sectionsOf(report, sites, explorer, address) {
    const side = (...cards) => html('div', {class: 'pair'}, cards);
    const verdict = verdictSection(report, sites, address);
    if (report.outcome === 'unmeasured') {
        return [verdict, processesSection(report, address),
            explorer && explorerSections(report, explorer)];
    }
    return [
        verdict,
        processesSection(report, address),
        timelineSection(report, sites, address),
        explorerSections(report, explorer),
        holdersSection(report, sites),
        adviceSection(report),
        side(sizesSection(report), lifetimesSection(report)),
        memorySection(report),
        side(threadsSection(report), poolsSection(report)),
        errorsSection(report),
        failuresSection(report),
        puddlesSection(report),
        suppressionsSection(report),
    ];
}

// Shows the whole run or one process of it. Returns the explorer, if there are sites to explore.
function layOut(report, address) {
    const main = document.querySelector('main');
    const sites = report.allocationSites();
    const hasSites = !report.missing.live || sites.some(site => site.mapped_blocks > 0);
    const explorer = hasSites ? new Explorer(report, sites, address) : null;
    document.title = `${report.label ?? report.process.program}: Puddle report`;
    fill(main, sectionsOf(report, sites, explorer, address),
        html('footer', {}, `Puddle ${report.whole.puddle_version}`));
    const link = ({id}) => html('a', address.link({at: id}), id.replace('-', ' '));
    fill(document.querySelector('.links'), [...main.querySelectorAll('section[id]')].map(link));
    return explorer;
}

function scrollToElement(id) {
    // An error may lie beyond those that are shown so far.
    const more = id.startsWith('error-') && document.querySelector('#errors .more');
    while (more && !more.hidden && !document.getElementById(id)) {
        more.click();
    }
    document.querySelector('.target')?.classList.remove('target');
    document.getElementById(id)?.classList.add('target');
    document.getElementById(id)?.scrollIntoView();
}

function showReport() {
    let data;
    try {
        data = JSON.parse(document.getElementById('data').textContent);
    } catch {
        fill(document.querySelector('main'),
            absent('This file is cut short or damaged. Write the report again.'));
        return;
    }
    const whole = new Report(data);
    let shown = null;
    let explorer = null;
    const address = new Address((view, previous) => {
        const report = whole.processes[Number(view.process) - 1] ?? whole;
        hideTooltip();
        if (report !== shown) {
            shown = report;
            explorer = layOut(report, address);
            picker.selectedIndex = whole.processes.indexOf(report) + 1;
        }
        explorer?.show(view);
        if (view.at && view.at !== previous.at) {
            scrollToElement(view.at);
        }
    });
    const picker = processPicker(whole, address);
    fill(document.querySelector('nav'), html('strong', {}, 'Puddle'),
        whole.processes.length > 0 && picker, html('div', {class: 'links'}));
    address.read();
}

document.addEventListener('DOMContentLoaded', showReport);
