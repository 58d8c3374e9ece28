package web

import (
	"cmp"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/paging"
)

// fleetView is what the page of devices shows.
type fleetView struct {
	devices     v1.DeviceList
	enrollments v1.EnrollmentList
}

func devices(r *request) (err error) {
	var view fleetView
	filter := v1.DeviceFilter{Search: r.query("search"), Ended: r.query("ended") != ""}
	if view.devices, err = r.Registry.Fleet.Devices(r.ctx, r.actor, r.org, filter, r.page()); err != nil {
		return err
	}
	if view.enrollments, err = r.Registry.Fleet.Enrollments(r.ctx, r.actor, r.org, filter.Ended, paging.Page{}); err != nil {
		return err
	}
	return r.show(devicesPage(r, view))
}

func createEnrollment(r *request) error {
	request, err := r.enrollmentRequest()
	if err != nil {
		return err
	}
	made, err := r.Registry.Fleet.CreateEnrollment(r.ctx, r.actor, r.org, request)
	if err != nil {
		return err
	}
	return r.showOutcome(secretBox("Here is the key for carded enroll.", made.Key))
}

func (r *request) enrollmentRequest() (request v1.EnrollmentRequest, err error) {
	request = v1.EnrollmentRequest{Name: r.field("name")}
	if uses := r.field("uses"); uses != "" {
		if request.MaxUses, err = strconv.Atoi(uses); err != nil || request.MaxUses < 1 {
			return request, invalid("the number of devices must be 1 or more")
		}
	}
	request.ExpiresAt, err = day(r.field("expires"))
	return request, err
}

func revokeEnrollment(r *request) error {
	if r.confirmed() {
		_, err := r.Registry.Fleet.RevokeEnrollment(r.ctx, r.actor, r.org, r.id(), r.field("note"))
		if err != nil {
			return err
		}
		return r.done("/devices", "enrollment-revoked")
	}
	enrollment, err := r.Registry.Fleet.Enrollment(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.ask(question{
		Title:       "Revoke the key " + enrollment.Name + "?",
		Consequence: "It enrols no further device, and this cannot be undone. The devices that it enrolled stay.",
		Button:      "Revoke the key", NoteLabel: whyInPrivate,
	})
}

func revokeDevice(r *request) error {
	if r.confirmed() {
		_, err := r.Registry.Fleet.RevokeDevice(r.ctx, r.actor, r.org, r.id(), r.field("note"))
		if err != nil {
			return err
		}
		return r.done("/devices", "device-revoked")
	}
	device, err := r.Registry.Fleet.Device(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.ask(question{
		Title: "Revoke the device " + device.Name + "?",
		Consequence: "The registry refuses this device of " + cmp.Or(device.Person, "an unknown person") +
			" from now on, and its guards deny everything once what they hold expires. This cannot be undone.",
		Button: "Revoke the device", NoteLabel: whyInPrivate,
	})
}
