import { mount } from 'svelte';
import App from './App.svelte';
import { service } from './service/state.svelte';
import './styles/base.css';
import './styles/controls.css';
import './styles/layout.css';

// The webview's own menu offers Back and Reload, which mean nothing here. Text keeps its Copy and Paste.
document.addEventListener('contextmenu', (event) => {
  const editing = event.target instanceof Element && event.target.matches('input, textarea');
  if (!editing && getSelection()?.isCollapsed) event.preventDefault();
});

service.follow();
mount(App, { target: document.body });
