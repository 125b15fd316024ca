// Takes the JavaScript stack where a program writes, or asks the system for something. hooks.c has
// the four functions. Nothing here may run the program's code, and the program may replace any
// built-in, so those that are needed are taken now, and arrays are used by index alone.
(function (wrap, see, streamOf, claim, hasSystemEvents) {
  'use strict';
  const DEPTH = 256;
  const { construct, defineProperty, deleteProperty, getOwnPropertyDescriptor, getPrototypeOf,
    setPrototypeOf } = Reflect;
  const { Error, WeakMap, decodeURIComponent, process } = globalThis;
  const { captureStackTrace } = Error;
  const { isArray } = Array;
  const method = (shared) => Function.prototype.call.bind(shared);
  const startsWith = method(String.prototype.startsWith);
  const slice = method(String.prototype.slice);
  const mapGet = method(WeakMap.prototype.get);
  const mapSet = method(WeakMap.prototype.set);
  const world = globalThis;

  // Stacks

  const plain = (value) => ({ __proto__: null, value, writable: true, configurable: true });

  // Gives work(), with a property changed meanwhile; or nothing, if the program has frozen it.
  function withProperty(object, name, value, work) {
    const before = getOwnPropertyDescriptor(object, name);
    if (before) setPrototypeOf(before, null);
    if (before && before.value === value) return work();
    if (!defineProperty(object, name, before?.writable ? { __proto__: null, value } : plain(value)))
      return undefined;
    try {
      return work();
    } finally {
      if (before) defineProperty(object, name, before);
      else deleteProperty(object, name);
    }
  }

  const giveSites = (error, sites) => sites;
  function capture() {
    const holder = { __proto__: null };
    captureStackTrace(holder, capture);
    return holder.stack;
  }
  const captureSites = () => withProperty(Error, 'prepareStackTrace', giveSites, capture);
  const captureDeeply = () => withProperty(Error, 'stackTraceLimit', 2 * DEPTH, captureSites);

  function pathOf(file) {
    return startsWith(file, 'file:///') ? decodeURIComponent(slice(file, 'file://'.length)) : file;
  }

  // Gives whether any frame is the program's. Ours and V8's built-ins have no file.
  function seeStack() {
    const sites = withProperty(world, 'Error', Error, captureDeeply);
    let text = '';
    let hasOwn = false;
    for (let i = 0; isArray(sites) && i < sites.length; i++) {
      const site = sites[i];
      const file = site.getFileName();
      if (!file) continue;
      hasOwn ||= !startsWith(file, 'node:');
      text += `${site.getFunctionName() || '(anonymous)'}\0${pathOf(file)}\0` +
        `${site.getEnclosingLineNumber()}\0${site.getLineNumber()}\0`;
    }
    see(text);
    return hasOwn;
  }

  // Wrappers

  const same = (result) => result;

  // `look` and `after` may fail, as when the stack is full, and the program goes on.
  function wrapped(findOriginal, look, after) {
    const wrapper = wrap([function (isNested, ...values) {
      try {
        look?.(this, values, isNested);
      } catch {}
      return findOriginal();
    }, !after ? same : (result) => {
      try {
        after(result);
      } catch {}
      return result;
    }]);
    const { name, length } = findOriginal();
    defineProperty(wrapper, 'name', { __proto__: null, value: name });
    defineProperty(wrapper, 'length', { __proto__: null, value: length });
    return wrapper;
  }

  function hook(object, name, look, after) {
    const original = object[name];
    if (typeof original === 'function') object[name] = wrapped(() => original, look, after);
  }

  // Streams. They may keep bytes for later, or give them to another thread, so those are claimed.

  const targets = new WeakMap();
  const wrappersByPrototype = new WeakMap();
  const isUtf8 = (encoding) =>
    typeof encoding !== 'string' || encoding === 'utf8' || encoding === 'utf-8';

  // A worker's stream has no descriptor: the main thread is sent its bytes, and may write them.
  function lookAtStream(stream, values) {
    const descriptor = mapGet(targets, stream) && stream.fd;
    const isOpen = typeof descriptor === 'number';
    const number = streamOf(isOpen ? descriptor : mapGet(targets, stream));
    if (!number || !values.length || !seeStack()) return;
    const encoding = values.length > 1 && typeof values[1] === 'string' ? values[1] :
      stream._writableState.defaultEncoding;
    if (typeof values[0] !== 'string' || isUtf8(encoding))
      claim(number, isOpen && stream.writable, values[0]);
  }

  // What the prototype has is looked up at each call, since the program may change that.
  function hookStream(stream, target) {
    if (mapGet(targets, stream)) return;
    mapSet(targets, stream, target);
    const prototype = getPrototypeOf(stream);
    if (!mapGet(wrappersByPrototype, prototype))
      mapSet(wrappersByPrototype, prototype, {
        write: wrapped(() => prototype.write, lookAtStream),
        end: wrapped(() => prototype.end, lookAtStream),
      });
    const { write, end } = mapGet(wrappersByPrototype, prototype);
    if (!getOwnPropertyDescriptor(stream, 'write')) defineProperty(stream, 'write', plain(write));
    if (!getOwnPropertyDescriptor(stream, 'end')) defineProperty(stream, 'end', plain(end));
  }

  // Making one changes its descriptor's flags, so that is left to the program.
  function hookConsole(name, descriptor) {
    const { get } = getOwnPropertyDescriptor(process, name);
    defineProperty(process, name,
      { get: wrapped(() => get, null, (stream) => hookStream(stream, descriptor)) });
  }

  // Files

  function hookFileBinding(binding) {
    const request = binding.FSReqCallback.prototype;
    function isDeferred(values) {
      const last = values[values.length - 1];
      return typeof last === 'symbol' ||
        (typeof last === 'object' && last !== null && getPrototypeOf(last) === request);
    }
    const hookWrite = (name, claimValues) => hook(binding, name, (self, values, isNested) => {
      const number = streamOf(values[0]);
      if (number && !isNested && seeStack() && isDeferred(values)) claimValues(number, values);
    });
    hookWrite('writeBuffer',
      (number, values) => claim(number, false, values[1], values[2], values[3]));
    hookWrite('writeString',
      (number, values) => isUtf8(values[3]) && claim(number, false, values[1]));
    hookWrite('writeBuffers', (number, values) => {
      for (let i = 0; i < values[1].length; i++) claim(number, false, values[1][i]);
    });
    hook(binding, 'writeFileUtf8',
      (self, values) => (hasSystemEvents || streamOf(values[0])) && seeStack());
    const { WriteFileJob } = binding;
    if (WriteFileJob) {
      const make = function (...values) { return construct(WriteFileJob, values); };
      binding.WriteFileJob = wrapped(() => make, (self, values, isNested) => {
        const number = !isNested && streamOf(values[0]);
        if (number && seeStack()) claim(number, false, values[3]);
      });
    }
    if (!hasSystemEvents) return;
    for (const name of ['access', 'chmod', 'chown', 'copyFile', 'existsSync', 'internalModuleStat',
      'link', 'lstat', 'mkdir', 'mkdtemp', 'open', 'opendirSync', 'readFileUtf8', 'readdir',
      'readlink', 'realpath', 'rename', 'rmSync', 'rmdir', 'stat', 'symlink', 'unlink'])
      hook(binding, name, (self, values) => isDeferred(values) || seeStack());
  }

  // These open the file first, and their caller is gone by the time that they write.
  function hookFileModule(fs) {
    function lookAtFile(self, values) {
      const number = values.length > 1 && typeof values[0] === 'string' && streamOf(values[0]);
      if (number && seeStack()) claim(number, false, values[1]);
    }
    hook(fs, 'appendFile', lookAtFile);
    hook(fs, 'createWriteStream', null, (stream) => {
      const target = stream.path ?? stream.fd;
      if (streamOf(target)) hookStream(stream, target);
    });
  }

  hookConsole('stdout', 1);
  hookConsole('stderr', 2);
  hookFileBinding(process.binding('fs'));
  if (process.getBuiltinModule) hookFileModule(process.getBuiltinModule('fs'));
  if (hasSystemEvents) {
    hook(process.binding('spawn_sync'), 'spawn', seeStack);
    hook(process.binding('process_wrap').Process.prototype, 'spawn', seeStack);
  }
})
