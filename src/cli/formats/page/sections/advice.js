// The few changes that are worth most.

function adviceSection(report) {
    if (report.advice.length === 0) {
        return null;
    }
    return card('advice', 'Advice', html('div', {class: 'leads'}, report.advice.map(advice => {
        const site = report.site(advice.site);
        return disclosure([tag(advice.kind, 'good'),
            headline(advice.site_count > 1 ? report.headlineAt(site.headline_index) : site),
            html('span', {class: 'figure'}, advice.text)], () => siteDetails(site));
    })));
}
