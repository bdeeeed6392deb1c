import { render } from 'preact';
import { App } from './shell/app.js';
import { followLinks } from './shell/location.js';

followLinks();
render(<App />, document.body);
