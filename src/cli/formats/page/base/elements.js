// Building the page. Every string becomes a text node here, so the host's text is never markup.

function isAbsent(value) {
    return value === null || value === undefined || value === false;
}

// Replaces a node's children. Arrays are flattened, and null and false are left out.
function fill(node, ...children) {
    node.textContent = '';
    for (const child of children.flat(Infinity)) {
        if (!isAbsent(child)) {
            node.append(child);
        }
    }
    return node;
}

// An attribute whose value is a function is a listener: {click: () => ...}.
function furnish(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === 'function') {
            node.addEventListener(name, value);
        } else if (!isAbsent(value)) {
            node.setAttribute(name, value);
        }
    }
    return fill(node, children);
}

function classes(...names) {
    return names.filter(Boolean).join(' ');
}

function html(tagName, attributes = {}, ...children) {
    return furnish(document.createElement(tagName), attributes, children);
}

function svg(tagName, attributes = {}, ...children) {
    const node = document.createElementNS('http://www.w3.org/2000/svg', tagName);
    return furnish(node, attributes, children);
}
