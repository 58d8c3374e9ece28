package guard

import (
	"slices"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// topic is a capability under which a host hears that lists have changed.
type topic struct {
	name  string
	lists []*list
	// same reports whether two approvals let the same entries into those lists.
	same func(a, b trust.Allowed) bool
}

var topics = []*topic{
	{tools.Capability, []*list{tools}, func(a, b trust.Allowed) bool {
		return slices.Equal(a.AllowedTools, b.AllowedTools) && slices.Equal(a.VaryingTools, b.VaryingTools)
	}},
	{prompts.Capability, []*list{prompts}, func(a, b trust.Allowed) bool { return slices.Equal(a.AllowedPrompts, b.AllowedPrompts) }},
	{resources.Capability, []*list{resources, templates, skills}, func(a, b trust.Allowed) bool {
		return a.AllowedResources == b.AllowedResources && slices.Equal(a.AllowedTemplates, b.AllowedTemplates) &&
			slices.Equal(a.AllowedSkills, b.AllowedSkills) && slices.Equal(a.AllowedAppAccess, b.AllowedAppAccess)
	}},
}

// changed returns the method of the topic's notification.
func (t *topic) changed() string { return "notifications/" + t.name + "/list_changed" }

// flag returns the member of subscriptions/listen that asks for that notification.
func (t *topic) flag() string { return t.name + "ListChanged" }

// view is the permit under which the host was last told of a topic. It holds none of the
// entries, so a server cannot make it grow.
type view struct {
	permit host.Permit
	// isStale means that the lists may have changed whatever the permit says.
	isStale bool
}

// holds reports whether the host would be told the same under a permit.
func (v view) holds(t *topic, now host.Permit) bool {
	then := v.permit
	switch {
	case v.isStale || then.MayConnect() != now.MayConnect():
		return false
	case !now.MayConnect():
		return t.name != tools.Capability || refusedTool(then.Decision).name == refusedTool(now.Decision).name
	case then.Monitored || now.Monitored:
		return then.Monitored == now.Monitored
	}
	return t.same(then.Decision.Allowed, now.Decision.Allowed)
}

// saw notes that the host was given a page of a list.
func (s *session) saw(list *list, permit host.Permit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		if slices.Contains(topic.lists, list) {
			// The host may still hold other pages, from under an earlier permit.
			earlier, seen := s.views[topic]
			s.views[topic] = view{permit, seen && !earlier.holds(topic, permit)}
		}
	}
}

// outdateViews follows the end of a link. Another release or session may have other lists.
func (s *session) outdateViews() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for topic, v := range s.views {
		s.views[topic] = view{v.permit, true}
	}
}

// outdated returns the notices for those topics that the host would now get in another form.
func (s *session) outdated(permit host.Permit) (notices []message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		if v, seen := s.views[topic]; !seen || v.holds(topic, permit) {
			continue
		}
		if due := s.notices(topic); len(due) > 0 {
			notices = append(notices, due...)
			s.views[topic] = view{permit: permit}
		}
	}
	return notices
}

// notices returns the messages that tell the host of a change, or none if it is not
// listening. The session's lock must be held.
func (s *session) notices(topic *topic) (notices []message) {
	for _, c := range s.calls {
		if c.subscription != nil && c.subscription.acknowledged && slices.Contains(c.subscription.topics, topic) {
			notices = append(notices, message{Method: topic.changed(), Params: within(c, nil)})
		}
	}
	if len(notices) == 0 && s.greeted {
		return []message{{Method: topic.changed()}}
	}
	return notices
}
