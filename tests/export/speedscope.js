// speedscope.js PACKAGE FILE: runs speedscope's own importer, and prints each profile's figures.
// The package has only the web app's bundle, which defines its importer before it touches the page.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [directory, file] = process.argv.slice(2);
const release = path.join(directory, "dist", "release");
const name = fs.readdirSync(release).find((entry) => /^speedscope-.*\.js$/.test(entry));
const bundle = fs.readFileSync(path.join(release, name), "utf8");
const namespace = bundle.match(/\(([\w$]+),\{importFromFileSystemDirectoryEntry:/)[1];
const start = [...bundle.matchAll(/\(\)=>\(([\w$]+)\(\),([\w$]+)\)/g)]
    .find((match) => match[2] === namespace)[0];

const warnings = [];
const note = (...words) => warnings.push(words.join(" "));
const page = {
    console: {log() {}, warn: note, error: note},
    TextDecoder, TextEncoder, Uint8Array, ArrayBuffer, URL,
};
try {
    vm.runInNewContext(bundle.replace("(()=>{", () => `(()=>{globalThis.start=${start};`), page);
} catch (error) {
    if (error.name !== "ReferenceError")
        throw error;
}

const bytes = new Uint8Array(fs.readFileSync(file));
page.start().importProfilesFromArrayBuffer(path.basename(file), bytes.buffer).then((group) => {
    const profiles = group.profiles.map((profile) => {
        const frames = [];
        profile.forEachFrame((frame) => frames.push(
            {name: frame.name, self: frame.getSelfWeight(), total: frame.getTotalWeight()}));
        return {name: profile.getName(), unit: profile.getWeightUnit(), frames};
    });
    console.log(JSON.stringify({profiles, warnings}));
});
