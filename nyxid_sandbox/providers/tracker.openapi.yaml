openapi: 3.0.3
info:
  title: Demo tracker
  version: "1.0"
paths:
  /issues:
    get:
      operationId: list_issues
      summary: List or search issues, newest first
      parameters:
        - name: state
          in: query
          schema: {type: string, enum: [open, closed, all], default: all}
        - name: labels
          in: query
          description: Only issues that have all of these labels.
          schema: {type: array, items: {type: string}}
        - name: q
          in: query
          description: Text to find in the title or the body.
          schema: {type: string}
        - name: since
          in: query
          description: Only issues changed at or after this time.
          schema: {type: string, format: date-time}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/RequestKey"
      responses:
        "200": {$ref: "#/components/responses/Page"}
    post:
      operationId: create_issue
      summary: Create an issue
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewIssue"}
      responses:
        "201": {$ref: "#/components/responses/Issue"}
  /issues/{id}:
    parameters:
      - $ref: "#/components/parameters/IssueId"
    get:
      operationId: get_issue
      summary: Get one issue
      responses:
        "200": {$ref: "#/components/responses/Issue"}
    patch:
      operationId: update_issue
      summary: Update, close or reopen an issue
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/IssueChanges"}
      responses:
        "200": {$ref: "#/components/responses/Issue"}
    delete:
      operationId: delete_issue
      summary: Delete an issue permanently
      responses:
        "204": {description: The issue is gone.}
  /issues/{id}/comments:
    parameters:
      - $ref: "#/components/parameters/IssueId"
    get:
      operationId: list_comments
      summary: List the comments on an issue, newest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/RequestKey"
      responses:
        "200": {$ref: "#/components/responses/Page"}
    post:
      operationId: create_comment
      summary: Add a comment to an issue
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewComment"}
      responses:
        "201":
          description: The new comment.
          content:
            application/json:
              schema: {type: object}
components:
  parameters:
    IssueId:
      name: id
      in: path
      required: true
      schema: {type: integer}
    Limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 100, default: 20}
    Cursor:
      name: cursor
      in: query
      description: The next_cursor of the page before.
      schema: {type: string}
    RequestKey:
      name: request_key
      in: query
      description: Only records created with this Idempotency-Key.
      schema: {type: string}
  responses:
    Issue:
      description: The issue.
      content:
        application/json:
          schema: {type: object}
    Page:
      description: A page of items, with has_more and next_cursor.
      content:
        application/json:
          schema:
            type: object
            properties:
              items: {type: array, items: {type: object}}
              has_more: {type: boolean}
              next_cursor: {type: string, nullable: true}
  schemas:
    NewIssue:
      type: object
      required: [title]
      properties:
        title: {type: string, minLength: 1, maxLength: 256}
        body: {type: string}
        labels: {type: array, items: {type: string}}
    IssueChanges:
      type: object
      properties:
        title: {type: string, minLength: 1, maxLength: 256}
        body: {type: string}
        labels: {type: array, items: {type: string}}
        state: {type: string, enum: [open, closed]}
    NewComment:
      type: object
      required: [body]
      properties:
        body: {type: string, minLength: 1}
