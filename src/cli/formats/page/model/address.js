// What the reader has chosen to see. It lives in the address after "#", so that it survives a
// reload, can be shared, and goes back a step with the browser's Back.
//
//   process             its place in the run, from 1
//   measure, search     as in the controls
//   allocators, marks   the checkboxes: "1" or "0"
//   zoom                the ids of frames from the root, joined by "."
//   narrow              the first of that frame's children to show, for a hatched box
//   only, except        indexes of headlines, joined by ".", for a band of the timeline
//   at                  the element to scroll to

class Address {
    // `changed(view, previous)` is called for each step, in either direction.
    constructor(changed) {
        this.changed = changed;
        this.view = {};
        addEventListener('popstate', () => this.read());
    }

    read() {
        const text = location.hash.slice(1);
        const previous = this.view;
        this.view = Object.fromEntries(new URLSearchParams(text.includes('=') ? text : {at: text}));
        this.changed(this.view, previous);
    }

    href(changes) {
        const view = {...this.view, at: null, ...changes};
        const chosen = Object.entries(view).filter(([, value]) => !isAbsent(value) && value !== '');
        return `#${new URLSearchParams(chosen)}`;
    }

    // A change to null takes that choice back. With `amends`, this is part of the latest step.
    go(changes, {amends = false} = {}) {
        const href = this.href(changes);
        const isSame = href === (location.hash || '#');
        history[amends || isSame ? 'replaceState' : 'pushState'](null, '', href);
        this.view = {...this.view, at: null};
        this.read();
    }

    // The attributes of a link that makes these changes.
    link(changes) {
        const refresh = event => event.currentTarget.setAttribute('href', this.href(changes));
        const click = event => {
            if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
                event.preventDefault();
                this.go(changes);
            }
        };
        return {href: this.href(changes), click, pointerdown: refresh, focus: refresh};
    }
}

// The choices that narrow the sites down, all taken back.
const ALL_SITES = {search: null, zoom: null, narrow: null, only: null, except: null};
