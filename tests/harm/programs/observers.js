// All that a program can see of how it was started, and of its own stacks.
const fs = require('fs');
const util = require('util');
const { execFileSync } = require('child_process');

const show = (...values) => console.log(...values);
const stackOf = (work) => { try { work(); } catch (error) { return error.stack; } };

Promise.resolve().then(() => show('promise'));
process.nextTick(() => show('tick'));
show(process.execArgv, process.env.NODE_OPTIONS, process.env.LD_PRELOAD, require.main === module);
show(Object.keys(require.cache), Object.getOwnPropertyNames(globalThis).length);
show(Object.keys(process.stdout), Object.keys(fs), fs.appendFile.name, fs.appendFile.length);
show(util.inspect(Object.getOwnPropertyDescriptors(Error)), process.stdout.write.length);
show(execFileSync(process.execPath, ['-p', 'process.execArgv.length']).toString());

show(stackOf(() => fs.readFileSync('missing')));
show(stackOf(() => fs.appendFile('a.log', 5, () => {})));
show(stackOf(() => process.stdout.write(5)));
show(stackOf(() => (0, process.stdout.write)('no receiver')));

const original = process.stdout.write;
process.stdout.write = function (text) { return original.call(this, text.toUpperCase()); };
show('replaced');
process.stdout.write = original;
process.stdout.write('6865780a', 'hex');

let prepared = 0;
Error.prepareStackTrace = (error, sites) => {
  show('preparing', ++prepared);
  return sites.length;
};
show(new Error().stack, prepared);
Error.prepareStackTrace = undefined;

(function overflow() {
  try { overflow(); } catch { fs.existsSync('missing'); }
})();
Object.prototype.get = Array.prototype.toString = () => process.exit(9);
show('polluted');
delete Object.prototype.get;

setImmediate(() => fs.openSync('missing'));
