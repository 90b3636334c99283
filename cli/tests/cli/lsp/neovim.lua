-- A user sees an attack and repairs it, mistypes a name and takes the fix, renames, formats and saves.
-- Any error ends this script early, and Neovim then quits with a failure.

-- Neovim 0.7 lacks two things that the manual's lines use.
if not vim.lsp.start then
  vim.cmd("runtime filetype.lua | autocmd BufRead *.cry setfiletype cryptyc")
  vim.lsp.start = function(config) vim.lsp.buf_attach_client(0, vim.lsp.start_client(config)) end
end
dofile("setup.lua")
vim.cmd("edit replayed.cry")

local function wait_for(codes)
  local function list_codes()
    return table.concat(vim.tbl_map(function(it) return it.code or it.user_data.lsp.code end, vim.diagnostic.get(0)), " ")
  end
  assert(vim.wait(120000, function() return list_codes() == codes end, 10), "expected " .. codes .. ", found " .. list_codes())
  return vim.diagnostic.get(0)[1]
end

-- Sends a request at the last occurrence of `text`, and returns the result.
local function request(method, text, extra_params)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(text, "bw") > 0, text)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), extra_params or {})
  params.range = { start = params.position, ["end"] = params.position }
  local _, response = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000))
  return assert(response.result, vim.inspect(response))
end

local attack = wait_for("attack-found")
assert(attack.lnum == 10 and attack.message:find("3 honest runs"), attack.message)
vim.cmd("%s/begin (/begin!   (/")
wait_for("")
assert(request("hover", "end").contents.value:find("is proved"))

vim.cmd("%s#{ order }key#/* 🔑 */ { order }kye#")
local typo = wait_for("unknown-name")
assert(vim.fn.getline(typo.lnum + 1):sub(typo.col + 1, typo.end_col) == "kye")
vim.lsp.util.apply_workspace_edit(request("codeAction", "kye", { context = { diagnostics = {} } })[1].edit, "utf-16")
wait_for("")

assert(request("definition", "key").range.start.line == 1)
assert(request("completion", "socket is /")[1].label == "socket")
vim.lsp.util.apply_workspace_edit(request("rename", "key", { newName = "clé" }), "utf-16")
local edits = request("formatting", "clé", { options = { tabSize = 2, insertSpaces = true } })
vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), "utf-16")
vim.cmd("write | qall")
