// What was left out of the findings, and by which rule.

function suppressionsSection({rules, totals}) {
    if (rules.length === 0 && !totals.hidden_blocks && !totals.hidden_errors) {
        return null;
    }
    const columns = [
        {title: 'Rule', isText: true, value: rule => rule.name || '',
            format: (name, rule) => [name, ' ', html('span', {class: 'faint'}, rule.origin)]},
        figureColumn('Bytes', 'hidden_bytes', bytes),
        figureColumn('Blocks', 'hidden_blocks', count),
        figureColumn('Errors', 'hidden_errors', count),
    ];
    return card('suppressed', 'Suppressed',
        remark(`Leaks: ${amount(totals.hidden_bytes, totals.hidden_blocks)}. `,
            `Errors: ${count(totals.hidden_errors)}.`),
        rules.length > 0 && table(columns, rules, {sortBy: columns[1]}));
}
