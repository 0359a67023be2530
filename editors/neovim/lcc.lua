-- LCC for Neovim 0.11 and later. Copy this file to ~/.config/nvim/plugin/.
vim.filetype.add({ extension = { lcc = 'lcc' } })

vim.lsp.config('lccgen', {
  cmd = { 'lccgen', 'lsp' }, -- or { 'go', 'tool', 'lccgen', 'lsp' }
  filetypes = { 'lcc' },
  root_markers = { 'go.mod', '.git' },
})
vim.lsp.enable('lccgen')

vim.api.nvim_create_autocmd('FileType', {
  group = vim.api.nvim_create_augroup('lcc', {}),
  pattern = 'lcc',
  command = [[setlocal commentstring=//\ %s comments=s1:/*,mb:*,ex:*/,://,:% expandtab shiftwidth=4]],
})
