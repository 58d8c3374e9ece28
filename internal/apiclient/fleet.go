package apiclient

import (
	"context"
	"iter"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// CreateEnrollment makes a key that enrols devices.
func (o *OrgClient) CreateEnrollment(ctx context.Context, request v1.EnrollmentRequest) (v1.NewEnrollment, error) {
	return callInOrg[v1.NewEnrollment](ctx, o, post("/enrollments", request))
}

// Enrollments lists the enrollments. With ended it includes the expired and revoked ones.
func (o *OrgClient) Enrollments(ctx context.Context, ended bool) iter.Seq2[v1.Enrollment, error] {
	return list(ctx, o.Client, o.inOrg, get("/enrollments", url.Values{"ended": {strconv.FormatBool(ended)}}),
		func(page v1.EnrollmentList) ([]v1.Enrollment, string) { return page.Enrollments, page.NextCursor })
}

// RevokeEnrollment ends a key.
func (o *OrgClient) RevokeEnrollment(ctx context.Context, id, note string) (v1.Enrollment, error) {
	return callInOrg[v1.Enrollment](ctx, o, idempotent(remove("/enrollments/"+url.PathEscape(id), note)))
}

// Enroll enrols a device, by the request's key or else as the client's person.
func (c Client) Enroll(ctx context.Context, request v1.DeviceRequest) (v1.Enrolled, error) {
	return call[v1.Enrolled](ctx, c, idempotent(post("/v1/devices", request)))
}

// Devices lists the devices.
func (o *OrgClient) Devices(ctx context.Context, filter v1.DeviceFilter) iter.Seq2[v1.Device, error] {
	return list(ctx, o.Client, o.inOrg, get("/devices", url.Values{"search": {filter.Search}, "ended": {strconv.FormatBool(filter.Ended)}}),
		func(page v1.DeviceList) ([]v1.Device, string) { return page.Devices, page.NextCursor })
}

// RevokeDevice ends one device's token on every replica.
func (o *OrgClient) RevokeDevice(ctx context.Context, id, note string) (v1.Device, error) {
	return callInOrg[v1.Device](ctx, o, idempotent(remove("/devices/"+url.PathEscape(id), note)))
}
