// Runs Python in the browser, with the files that `mdpkit publish` has put in python/.

const FOLDER = new URL("../python/", import.meta.url).href;
const PACKAGES = ["numpy.zip", "mdpkit.zip"];

async function download(name) {
  const response = await fetch(FOLDER + name, { cache: "no-cache" }); // the teacher may have published anew
  if (!response.ok) throw new Error(`${response.url}: ${response.status}`);
  return response.arrayBuffer();
}

// Some web hosts do not know the media type of .wasm, and a browser then refuses to compile it as a stream.
const compileStream = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = async (source, imports) => {
  const headers = { "Content-Type": "application/wasm" };
  const response = await source;
  return compileStream(new Response(response.body, { headers }), imports).catch((error) => reportError(error));
};

async function start() {
  const packages = Promise.all(PACKAGES.map(download));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    import(`${FOLDER}pyodide.js`),
    import(`${FOLDER}pyodide.asm.js`),
  ]);
  const python = await loadPyodide({ indexURL: FOLDER, packageBaseUrl: FOLDER, createPyodideModule });
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const archive of await packages) python.unpackArchive(archive, "zip", { extractDir });
  return python.pyimport("mdpkit.web.published.worker").answer;
}

const started = start();

onmessage = ({ data: [name, body] }) =>
  started.then((answer) => answer(name, body, (line) => postMessage(line))).catch((error) => reportError(error));
