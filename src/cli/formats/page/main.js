// Reads the data, which follows the scripts in the file, and lays out the sections.

// A section gives nothing where the report has nothing of its kind.
function sectionsOf(report) {
    const sites = report.allocationSites();
    const side = (...cards) => html('div', {class: 'pair'}, cards);
    const verdict = verdictSection(report, sites);
    if (report.outcome === 'unmeasured') {
        return [verdict, processesSection(report)];
    }
    return [
        verdict,
        processesSection(report),
        timelineSection(report),
        explorerSections(report, sites),
        holdersSection(report, sites),
        adviceSection(report),
        side(sizesSection(report), lifetimesSection(report)),
        memorySection(report),
        side(threadsSection(report), poolsSection(report)),
        errorsSection(report),
        puddlesSection(report),
        suppressionsSection(report),
    ];
}

function showReport() {
    const main = document.querySelector('main');
    let data;
    try {
        data = JSON.parse(document.getElementById('data').textContent);
    } catch (error) {
        fill(main, absent('This file is cut short or damaged. Write the report again.'));
        return;
    }
    const report = new Report(data);
    document.title = `${report.process.program}: Puddle report`;
    fill(main, sectionsOf(report), html('footer', {}, `Puddle ${report.puddle_version}`));
    const link = ({id}) => html('a', {href: `#${id}`}, id.replace('-', ' '));
    fill(document.querySelector('nav'), html('strong', {}, 'Puddle'),
        [...main.querySelectorAll('section[id]')].map(link));
}

document.addEventListener('DOMContentLoaded', showReport);
