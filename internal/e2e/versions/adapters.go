package versions

import (
	"context"

	"github.com/lccgen/lccgen/internal/e2e/versions/other"
	v1 "github.com/lccgen/lccgen/internal/e2e/versions/v1"
	v2 "github.com/lccgen/lccgen/internal/e2e/versions/v2"
	v3 "github.com/lccgen/lccgen/internal/e2e/versions/v3"
	"github.com/lccgen/lccgen/lcc"
)

type builderV1 struct {
	v1.BuilderHooks
	handler
}

type supplierV1 struct {
	v1.SupplierHooks
	handler
}

// V1 is the spec in the folder v1.
var V1 = &Version{
	Name: "v1",
	HostBuilder: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v1.HostBuilder(ctx, node, Builder, builderV1{handler: handler{log, "v1"}})
	},
	ServeSupplier: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v1.ServeSupplier(ctx, node, Supplier, supplierV1{handler: handler{log, "v1"}})
	},
	Submit: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		return v1.SubmitBuilder(ctx, node, Builder, v1.Cast{Supplier: Supplier}, Job, Floors, lcc.WithConversation(conversation))
	},
	Run: func(ctx context.Context, node *lcc.Node, log *Log, opts ...lcc.Option) (string, error) {
		result, err := v1.RunBuilder(ctx, node, Builder, builderV1{handler: handler{log, "v1"}}, v1.Cast{Supplier: Supplier}, Job, Floors, opts...)
		return result.Receipt, err
	},
	Await: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		result, err := v1.AwaitBuilder(ctx, node, conversation, Builder)
		return result.Receipt, err
	},
	Inspect: func(ctx context.Context, node *lcc.Node, conversation string) (string, string, error) {
		view, err := v1.InspectBuilder(ctx, node, conversation, Builder)
		return view.State.String(), view.Job, err
	},
	Sends: map[string]Send{
		"climb": v1.SendClimb, "proceed": v1.SendProceed, "accept": v1.SendAccept,
		"sign": withText(v1.SendSign, "sign"), "note": withText(v1.SendNote, "note"),
	},
	Script: script, Records: records,
}

type builderV2 struct {
	v2.BuilderHooks
	handler
}

type supplierV2 struct {
	v2.SupplierHooks
	handler
}

// V2 is the spec in the folder v2.
var V2 = &Version{
	Name: "v2",
	HostBuilder: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v2.HostBuilder(ctx, node, Builder, builderV2{handler: handler{log, "v2"}})
	},
	ServeSupplier: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v2.ServeSupplier(ctx, node, Supplier, supplierV2{handler: handler{log, "v2"}})
	},
	Submit: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		return v2.SubmitBuilder(ctx, node, Builder, v2.Cast{Supplier: Supplier}, Job, Floors, lcc.WithConversation(conversation))
	},
	Run: func(ctx context.Context, node *lcc.Node, log *Log, opts ...lcc.Option) (string, error) {
		result, err := v2.RunBuilder(ctx, node, Builder, builderV2{handler: handler{log, "v2"}}, v2.Cast{Supplier: Supplier}, Job, Floors, opts...)
		return result.Slip, err
	},
	Await: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		result, err := v2.AwaitBuilder(ctx, node, conversation, Builder)
		return result.Slip, err
	},
	Inspect: func(ctx context.Context, node *lcc.Node, conversation string) (string, string, error) {
		view, err := v2.InspectBuilder(ctx, node, conversation, Builder)
		return view.State.String(), view.Task, err
	},
	Sends: map[string]Send{
		"climb": v2.SendClimb, "proceed": v2.SendProceed, "accept": v2.SendAccept, "skip": v2.SendSkip,
		"sign": withText(v2.SendSign, "sign"), "note": withText(v2.SendNote, "note"),
	},
	Script: script, Records: records,
}

type builderV3 struct {
	v3.BuilderHooks
	handler
}

type supplierV3 struct {
	v3.SupplierHooks
	handler
}

// V3 is the spec in the folder v3.
var V3 = &Version{
	Name: "v3",
	HostBuilder: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v3.HostBuilder(ctx, node, Builder, builderV3{handler: handler{log, "v3"}})
	},
	ServeSupplier: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return v3.ServeSupplier(ctx, node, Supplier, supplierV3{handler: handler{log, "v3"}})
	},
	Submit: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		return v3.SubmitBuilder(ctx, node, Builder, v3.Cast{Supplier: Supplier}, Job, Floors, lcc.WithConversation(conversation))
	},
	Run: func(ctx context.Context, node *lcc.Node, log *Log, opts ...lcc.Option) (string, error) {
		result, err := v3.RunBuilder(ctx, node, Builder, builderV3{handler: handler{log, "v3"}}, v3.Cast{Supplier: Supplier}, Job, Floors, opts...)
		return result.Docket, err
	},
	Await: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		result, err := v3.AwaitBuilder(ctx, node, conversation, Builder)
		return result.Docket, err
	},
	Inspect: func(ctx context.Context, node *lcc.Node, conversation string) (string, string, error) {
		view, err := v3.InspectBuilder(ctx, node, conversation, Builder)
		return view.State.String(), view.Work, err
	},
	Sends: map[string]Send{
		"climb": v3.SendClimb, "proceed": v3.SendProceed, "accept": v3.SendAccept, "skip": v3.SendSkip,
		"sign": withText(v3.SendSign, "sign"), "note": withText(v3.SendNote, "note"),
	},
	Script: script, Records: records,
}

type builderOther struct {
	other.BuilderHooks
	handler
}

type supplierOther struct {
	other.MerchantHooks
	handler
}

// Other is the spec in the folder other.
var Other = &Version{
	Name: "other",
	HostBuilder: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return other.HostBuilder(ctx, node, Builder, builderOther{handler: handler{log, "other"}})
	},
	ServeSupplier: func(ctx context.Context, node *lcc.Node, log *Log) (*lcc.Service, error) {
		return other.ServeMerchant(ctx, node, Supplier, supplierOther{handler: handler{log, "other"}})
	},
	Submit: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		return other.SubmitBuilder(ctx, node, Builder, other.Cast{Merchant: Supplier}, Job, Floors, lcc.WithConversation(conversation))
	},
	Run: func(ctx context.Context, node *lcc.Node, log *Log, opts ...lcc.Option) (string, error) {
		result, err := other.RunBuilder(ctx, node, Builder, builderOther{handler: handler{log, "other"}}, other.Cast{Merchant: Supplier}, Job, Floors, opts...)
		return result.Receipt, err
	},
	Await: func(ctx context.Context, node *lcc.Node, conversation string) (string, error) {
		result, err := other.AwaitBuilder(ctx, node, conversation, Builder)
		return result.Receipt, err
	},
	Inspect: func(ctx context.Context, node *lcc.Node, conversation string) (string, string, error) {
		view, err := other.InspectBuilder(ctx, node, conversation, Builder)
		return view.State.String(), view.Job, err
	},
	Sends:  map[string]Send{"proceed": other.SendProceed},
	Script: []string{"proceed"}, Records: []string{Receipt},
}
