const { execFileSync } = require('child_process');
const { createHash } = require('crypto');
const { Worker, isMainThread, parentPort } = require('worker_threads');
const zlib = require('zlib');

function digest() {
  const rows = Array.from({ length: 200000 }, (_, i) => ({ id: i, name: `row ${i % 977}` }));
  const text = zlib.gunzipSync(zlib.gzipSync(JSON.stringify(rows)));
  return createHash('sha256').update(JSON.stringify(JSON.parse(text).reverse())).digest('hex');
}

if (isMainThread) {
  console.log(digest(), execFileSync('echo', ['from a child']).toString());
  new Worker(__filename).on('message', console.log);
} else {
  parentPort.postMessage(digest());
}
