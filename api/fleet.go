package api

import (
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

func (s *server) routeFleet() {
	fleet := s.registry.Fleet
	type revoke struct {
		InOrg
		ByID
		Why
	}

	routeInOrg(s, create("/v1/orgs/{org}/enrollments", "createEnrollment", "Make a key that enrols devices"), fleet.CreateEnrollment)
	type listEnrollments struct {
		InOrg
		Ended bool `query:"ended" doc:"Include the expired and revoked ones."`
		Paging
	}
	route(s, get("/v1/orgs/{org}/enrollments", "listEnrollments", "List enrollments, newest first"),
		func(ctx context.Context, actor access.Actor, in *listEnrollments) (v1.EnrollmentList, error) {
			return fleet.Enrollments(ctx, actor, in.Org, in.Ended, in.page())
		})
	route(s, operation(http.MethodDelete, "/v1/orgs/{org}/enrollments/{id}", "revokeEnrollment", "Revoke a key, and leave its devices enrolled"),
		func(ctx context.Context, actor access.Actor, in *revoke) (v1.Enrollment, error) {
			return fleet.RevokeEnrollment(ctx, actor, in.Org, in.ID, in.Note)
		})

	route(s, openIf(true, post("/v1/devices", "enroll", "Enrol a device, by a key or as the person who is signed in")),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.DeviceRequest }) (v1.Enrolled, error) {
			return fleet.Enroll(ctx, actor, in.Body)
		})
	type listDevices struct {
		InOrg
		v1.DeviceFilter
		Paging
	}
	route(s, get("/v1/orgs/{org}/devices", "listDevices", "List devices, newest first"),
		func(ctx context.Context, actor access.Actor, in *listDevices) (v1.DeviceList, error) {
			return fleet.Devices(ctx, actor, in.Org, in.DeviceFilter, in.page())
		})
	route(s, operation(http.MethodDelete, "/v1/orgs/{org}/devices/{id}", "revokeDevice", "Revoke one device on every replica"),
		func(ctx context.Context, actor access.Actor, in *revoke) (v1.Device, error) {
			return fleet.RevokeDevice(ctx, actor, in.Org, in.ID, in.Note)
		})
}
