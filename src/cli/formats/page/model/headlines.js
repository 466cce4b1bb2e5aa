// Sites summed by their headline, or by its caller, as the text does.

class SiteGroup {
    constructor(row) {
        this.row = row; // of `headlines`; null for sites without a caller
        this.sites = [];
        this.sums = new Map();
    }

    // Null if the figure was not measured.
    total(valueOf) {
        if (!this.sums.has(valueOf)) {
            this.sums.set(valueOf,
                valueOf(this.sites[0]) === null ? null : sum(this.sites, valueOf));
        }
        return this.sums.get(valueOf);
    }

    // A lone site goes by its own headline, which has the address of a call without a name.
    get headline() {
        return this.sites.length === 1 ? this.sites[0].headline : this.row.headline;
    }
}

function groupSites(sites, key) {
    const groups = new Map();
    for (const site of sites) {
        const row = site[key] === null ? null : site.report.headlineAt(site[key]);
        if (!groups.has(row)) {
            groups.set(row, new SiteGroup(row));
        }
        groups.get(row).sites.push(site);
    }
    return [...groups.values()];
}

const byHeadline = sites => groupSites(sites, 'headline_index');
const byCaller = sites => groupSites(sites, 'caller_index');

// The groups of the sites that have some of a figure, largest first.
function rankedHeadlines(sites, valueOf) {
    return ranked(byHeadline(sites.filter(site => valueOf(site) > 0)),
        group => group.total(valueOf));
}
