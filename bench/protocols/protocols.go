// Package protocols holds the specs that are benchmarked. Its subpackages are lccgen's unedited output.
package protocols

//go:generate go tool lccgen -o pingpong pingpong.lcc
//go:generate go tool lccgen -o backlog backlog.lcc
//go:generate go tool lccgen -o echo -set "type Body = string" echo.lcc
//go:generate go tool lccgen -o echobytes -set "type Body = []byte" echo.lcc
//go:generate go tool lccgen -o echoterm echo.lcc
//go:generate go tool lccgen -o contractnet -set "type Task = string" -set "type Proposal = int64" -set "type Result = int64" -set "type Reason = string" fipa/contractnet
//go:generate go tool lccgen -o englishauction -set "type Item = string" -set "type Price = int64" fipa/englishauction
//go:generate go tool lccgen -o pool pool.lcc
