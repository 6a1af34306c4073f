// Opens an SVG file in headless Chromium, acts on it with real mouse and key events, and prints
// what it shows after each action as a line of JSON.
// usage: node browser.js FILE [click:NAME | hover:NAME | search:TEXT | escape | shot:FILE]...
'use strict';
const {spawn} = require('child_process');
const fs = require('fs');
const path = require('path');

const [file, ...actions] = process.argv.slice(2);
const browser = spawn('chromium', [
  '--headless', '--no-sandbox', '--disable-gpu', '--window-size=1220,700', '--remote-debugging-pipe',
  '--disable-background-networking', '--disable-component-update', '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND', `--user-data-dir=${path.resolve('chromium')}`,
], {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});

const waiting = new Map(); // by request id or event name
const expect = (key) => new Promise((resolve) => waiting.set(key, resolve));
const errors = [];
let unread = '', lastId = 0, sessionId;

browser.stdio[4].setEncoding('utf8').on('data', (data) => {
  const messages = (unread + data).split('\0');
  unread = messages.pop();
  for (const message of messages.map((text) => JSON.parse(text))) {
    if (message.error || message.method === 'Runtime.exceptionThrown') errors.push(message);
    waiting.get(message.id || message.method)?.(message.result);
  }
});

function send(method, params = {}) {
  browser.stdio[3].write(JSON.stringify({id: ++lastId, method, params, sessionId}) + '\0');
  return expect(lastId);
}

// Runs in the page.
function describe() {
  const frames = Array.from(document.querySelectorAll('#frames g'), (node) => {
    const box = node.querySelector('rect');
    const {x, y, width} = box.getBoundingClientRect();
    const colour = getComputedStyle(box).fill.match(/\d+/g).map(Number);
    return [node.dataset.name, {x, y, width, colour, label: node.querySelector('text').textContent}];
  });
  const text = (id) => document.getElementById(id).textContent.trim();
  return {frames: Object.fromEntries(frames), tip: text('subtitle'), matched: text('matched')};
}

async function look() {
  const expression = `(${describe})()`;
  return (await send('Runtime.evaluate', {expression, returnByValue: true})).result.value;
}

async function point(name, types) {
  const {x, y, width} = (await look()).frames[name];
  for (const type of types)
    await send('Input.dispatchMouseEvent',
               {type, x: x + width / 2, y: y + 8, button: 'left', clickCount: 1});
}

const press = (key) => send('Input.dispatchKeyEvent', {type: 'keyDown', key});

const act = {
  click: (name) => point(name, ['mousePressed', 'mouseReleased']),
  hover: (name) => point(name, ['mouseMoved']),
  escape: () => press('Escape'),
  search: async (promptText) => {
    const asked = expect('Page.javascriptDialogOpening');
    const pressed = press('/');
    await asked;
    await send('Page.handleJavaScriptDialog', {accept: true, promptText});
    await pressed;
  },
  shot: async (to) => fs.writeFileSync(to, (await send('Page.captureScreenshot')).data, 'base64'),
};

async function main() {
  const {targetId} = await send('Target.createTarget', {url: 'about:blank'});
  ({sessionId} = await send('Target.attachToTarget', {targetId, flatten: true}));
  await send('Runtime.enable');
  await send('Page.enable');
  const loaded = expect('Page.loadEventFired');
  await send('Page.navigate', {url: `file://${path.resolve(file)}`});
  await loaded;
  console.log(JSON.stringify(await look()));
  for (const action of actions) {
    const [verb, ...rest] = action.split(':');
    await act[verb](rest.join(':'));
    console.log(JSON.stringify(await look()));
  }
  if (errors.length) throw new Error(JSON.stringify(errors));
}

setTimeout(() => {
  console.error('Chromium did not finish in time');
  browser.kill('SIGKILL');
  process.exit(1);
}, 120000).unref();

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
}).finally(() => {
  sessionId = undefined;
  send('Browser.close');
});
