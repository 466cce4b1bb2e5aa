// Figures as people read them. Each function takes null, which the data uses for "not measured".

const NOT_MEASURED = 'not measured';

function measured(format) {
    return (value, ...rest) => (value === null ? NOT_MEASURED : format(value, ...rest));
}

const GROUPED = new Intl.NumberFormat('en-US');
const THREE_DIGITS = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});

function scaled(value, step, units) {
    let unit = 0;
    for (; Math.abs(value) >= step && unit < units.length - 1; unit++) {
        value /= step;
    }
    const digits = Math.abs(value) < 100 ? THREE_DIGITS.format(value) : count(Math.round(value));
    return `${digits} ${units[unit]}`;
}

const count = measured(value => GROUPED.format(value));
const bytes = measured(value => scaled(value, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']));
const plural = measured((value, one, many = `${one}s`) =>
    `${count(value)} ${value === 1 ? one : many}`);

const duration = measured(nanoseconds => (nanoseconds < 120e9
    ? scaled(nanoseconds, 1000, ['ns', 'µs', 'ms', 's'])
    : scaled(nanoseconds / 60e9, 60, ['min', 'h'])));

function amount(byteCount, blocks) {
    return byteCount === null ? NOT_MEASURED : `${bytes(byteCount)} in ${plural(blocks, 'block')}`;
}

function signed(format) {
    return measured(value => (value > 0 ? '+' : '') + format(value));
}

function share(part, whole) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.1 ? '<0.1%' : `${Number(percent.toFixed(1))}%`;
}

function sum(items, valueOf) {
    return items.reduce((total, item) => total + valueOf(item), 0);
}

function largest(items, valueOf) {
    return items.reduce((most, item) => Math.max(most, valueOf(item)), 0);
}

// The items whose value is above zero, largest first.
function ranked(items, valueOf) {
    return items.filter(item => valueOf(item) > 0).sort((a, b) => valueOf(b) - valueOf(a));
}
