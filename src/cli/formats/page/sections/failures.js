// The allocations that `fail` or `heap_limit` made fail.

const FAILURE_KINDS = ['chosen', 'heap-limit'];

function failureView(failure) {
    return html('article', {class: 'error'},
        html('h3', {}, tag(failure.kind), failure.text),
        failure.count > 1 && remark(`${count(failure.count)} times`),
        stackView(failure.report.site(failure.site)));
}

function failuresSection(report) {
    const failures = report.odd_calls.filter(call => FAILURE_KINDS.includes(call.kind));
    return failures.length > 0 &&
        card('failures', 'Failed on purpose', list('rows', failures, 5, failureView));
}
